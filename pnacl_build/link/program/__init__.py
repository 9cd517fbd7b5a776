"""The program stage: what is done to a program once it is merged."""
