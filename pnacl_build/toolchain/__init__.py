"""Zig, the C and C++ libraries, and wasmtime."""
