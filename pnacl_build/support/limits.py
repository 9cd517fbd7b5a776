"""Limits on input. Each is far above what compilers write; past one, input is refused."""

MAX_INTEGER_BITS = 4096
MAX_NESTING = 100  # of brackets, and of types inside types
MAX_PARTS = 1 << 14  # scalars in one value that is not merely copied
MAX_BUILT_INSTRUCTIONS = 2_000_000  # that lowering adds to one function
MAX_TYPE_TEXT = 1 << 20  # characters in a parameter's type, with its named structs spelled out
MAX_DATA_BYTES = 1 << 28  # of one variable's initialiser, apart from long runs of zeros
# Bytes by which a module's functions, together, may outgrow this many times their input's size.
MAX_EXCESS_OUTPUT, USUAL_GROWTH = 1 << 27, 20
