"""Floating-point types and conversions that the output lacks."""
