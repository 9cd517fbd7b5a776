"""Lower LLVM IR to a small, stable subset of the PNaCl ABI."""
