"""Limits on input. Each is far above what compilers write; past one, input is refused."""

MAX_INTEGER_BITS = 4096
MAX_NESTING = 200  # of brackets, and of types inside types
MAX_PARTS = 1 << 14  # scalars in one value that is not merely copied
MAX_BUILT_INSTRUCTIONS = 2_000_000  # that lowering adds to one function
