"""Stable modules to a stable program, and that to WebAssembly."""
