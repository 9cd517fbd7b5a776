"""The built-in passes. Each maps valid IR to valid IR."""
