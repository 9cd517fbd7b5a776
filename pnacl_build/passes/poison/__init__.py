"""The stable form has no `freeze`, so LLVM must find no poison in it and no unsettled value."""
