"""A guaranteed tail call becomes a marked call that needs nothing in its caller's frame.

%r = musttail call i32 @f(i32 %x)   ->  %f = call ptr @pnacl.tail.callee(ptr @f, i32 0)
                                        %r = call i32 %f(i32 %x)
"""

from pnacl_build.abi import markers, varargs
from pnacl_build.abi.convention import has_hidden_result
from pnacl_build.ir.building.builder import Builder
from pnacl_build.ir.building.rewrite import rewrite
from pnacl_build.ir.constants import Undefined, constant
from pnacl_build.ir.function import Function
from pnacl_build.ir.signature import Parameter, Signature, parameter
from pnacl_build.ir.types import DOUBLE, I32, PTR
from pnacl_build.ir.values import Block, Call, Instruction, Value

# Between functions that have one of these, a mere `tail` is a guarantee.
_CONVENTIONS = ("tailcc ", "swifttailcc ")


def run(function: Function) -> None:
    if "call" not in function.ops:
        return
    if DOUBLE in function.types and "float" in function.module.goal.target.without:
        _renew_marks(function)
    own = next((each for each in _CONVENTIONS if f" {each}" in f" {function.symbol.before}"), None)
    guaranteed = {
        found
        for block in function.blocks
        for found in block.instructions
        if found.op == "call"
        and (
            found.call.tail == "musttail "
            or (found.call[1:3] == ("tail ", own) and _is_last(function, block, found))
        )
    }
    if guaranteed:
        rewrite(function, {"call": _mark}, guaranteed.__contains__)


def _renew_marks(function: Function) -> None:
    """In a stable function that is losing its floats, a `double` may become a hidden result."""
    target = function.module.goal.target
    for call in function.instructions():
        if call.op == "call" and has_hidden_result(call.call.signature, target):
            mark = call.operands[0]
            while isinstance(mark, Instruction) and mark.op == "inttoptr":
                mark = mark.operands[0]
            operands = mark.operands if isinstance(mark, Instruction) and mark.op == "call" else []
            if operands and operands[0].ref == f"@{markers.TAIL}":
                operands[2] = constant(I32, 1)


def _is_last(function: Function, block: Block, call: Instruction) -> bool:
    """Whether the function only returns its result after it, though perhaps from a shared block.

    A call whose result is dropped may be an ordinary one: no chain leads from it back to `void`.
    """
    if function.signature.result.essential is not call.call.signature.result.essential:
        return False
    results: set[Value] = {call}
    rest, seen = block.instructions[block.instructions.index(call) + 1 :], {block}
    while True:
        last, *others = (found for found in reversed(rest) if found.op not in ("debug", "phi"))
        if others or last.op != "br" or last.operands or last.blocks[0] in seen:
            break
        source, block = block, last.blocks[0]
        results |= {i for i in block.phis() if i.operands[i.blocks.index(source)] in results}
        rest = block.instructions
        seen.add(block)
    if others or last.op != "ret":
        return False
    return all(value in results or isinstance(value, Undefined) for value in last.operands)


def _mark(b: Builder, call: Instruction) -> Value:
    signature = call.call.signature
    callee, *arguments = call.operands
    hidden = has_hidden_result(signature, b.goal.target)
    parameters = list(signature.parameters)
    _pass_copies_in_place(b, parameters, arguments)
    if signature.fixed is not None and len(arguments) > signature.fixed:
        raise b.refuse("a guaranteed tail call can only pass on its caller's variadic arguments")
    name = markers.TAIL.removeprefix("pnacl.")
    marked = b.call_helper(name, PTR, lambda b, own, _: own, callee, constant(I32, hidden))
    signature = Signature.of(signature.result, parameters, signature.fixed)
    how = Call(signature, forwards=call.call.forwards)
    return b.emit("call", call.type, [marked, *arguments], how)


def _pass_copies_in_place(b: Builder, parameters: list[Parameter], arguments: list[Value]) -> None:
    """A `byval` argument takes the place of one of the caller's own, which outlives the chain."""
    function = b.function
    places = [
        (described.byval, value)
        for described, value in zip(function.signature.parameters, function.parameters, strict=True)
        if described.byval
    ]
    moves = []
    for index, described in enumerate(parameters):
        if not described.byval:
            continue
        size, align = described.byval
        place = next((p for p in places if p[0][0] >= size and p[0][1] >= align), None)
        if place is None:
            raise b.refuse(
                "a guaranteed tail call can pass a `byval` argument only if its caller has one as "
                "large; pass a pointer, or make it an ordinary call"
            )
        places.remove(place)
        if arguments[index] is not place[1]:  # arguments may change places, so copy them all first
            moves.append((place[1], varargs.private_copy(b, arguments[index], size, align), size))
        parameters[index], arguments[index] = parameter(PTR), place[1]
    for target, copy, size in moves:
        b.fill("llvm.memcpy", target, copy, size)
