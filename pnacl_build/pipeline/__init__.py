"""Plugins, pass ordering, and the driver that runs passes over a module."""
