"""Stored modules and programs, read back into the IR."""
