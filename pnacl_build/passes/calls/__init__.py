"""Calls and definitions take the stable convention."""
