"""Integers of any width become words."""
