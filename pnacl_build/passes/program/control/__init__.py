"""Exceptions, `longjmp` and guaranteed tail calls become `br`, `call` and `ret`."""
