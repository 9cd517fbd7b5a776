"""From plain text, as LLVM prints it, to objects."""
