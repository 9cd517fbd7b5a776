"""A small typed model of LLVM IR, with its reader, writer and builder."""
