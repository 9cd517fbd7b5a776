"""From options and plugins to an ordered, fingerprinted pipeline. Start at `resolve`."""
