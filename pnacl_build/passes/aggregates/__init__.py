"""Structs, arrays and vectors become scalars, and addresses of their members become offsets."""
