"""The functions by which a module says what the stable form has no instruction for.

They mean something only to the linker, whose program stage replaces each call of them.
"""

# void (): the calls from here to the next THREW have a landing pad.
TRY = "pnacl.eh.try"
# i32 (): whether one of those threw. A branch on it enters the pad.
THREW = "pnacl.eh.threw"
# ptr (i32 handles): takes the exception. `handles` is 0 if the pad only cleans up or terminates.
LAND = "pnacl.eh.land"
# void (ptr exception): unwinds. It returns only in a program that can handle no exception.
THROW = "pnacl.eh.throw"
# ptr (ptr callee, i32 has_hidden_result): the callee, whose call is a guaranteed tail call.
# A module defines this one, so that without a link the call is still made, as an ordinary one.
TAIL = "pnacl.tail.callee"

# The rest are ordinary functions, of the C++ library.

# i32 (i32 chosen, ptr exception, ptr types, i32 selector): `chosen`, unless that is 0 and the
# clause applies. A catch has one type, and a filter a list that ends with null.
CATCH = "pnacl.eh.catch"
FILTER = "pnacl.eh.filter"
# void (ptr exception): ends the program.
UNCAUGHT = "pnacl.eh.uncaught"
