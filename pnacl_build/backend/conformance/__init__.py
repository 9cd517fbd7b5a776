"""Small stable programs that say whether a back end is right. `suite.py` lists them."""
