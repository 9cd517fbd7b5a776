"""Writes ordinary LLVM IR, in plain form."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import count

from pnacl_build.ir.function import Function
from pnacl_build.ir.module import Module
from pnacl_build.ir.symbols import Alias, FunctionSymbol, Symbol, Variable
from pnacl_build.ir.types import VOID
from pnacl_build.ir.values import CASTS, FLOAT_OPS, INTEGER_OPS, Call, Instruction, Template, Value

Namer = Callable[[Value], str]


def write_module(
    module: Module, bodies: Mapping[str, str] | None = None, added: Iterable[str] = ()
) -> str:
    """The module. `bodies` has the text of its functions; the default writes `functions`."""
    if bodies is None:
        bodies = {function.symbol.ref: write_function(function) for function in module.functions}
    texts = [bodies.get(ref) or write_symbol(symbol) for ref, symbol in module.symbols.items()]
    sections = [module.head + "\n\n", *texts, *added, module.tail and f"\n{module.tail}\n"]
    return "".join(sections)


def write_symbol(symbol: Symbol) -> str:
    """A variable, an alias, a declaration, or a definition that has not been read."""
    if isinstance(symbol, FunctionSymbol):
        if not symbol.body:
            return f"\ndeclare {_header(symbol, symbol, [])}\n"
        return f"\ndefine {_header(symbol, symbol, symbol.parameter_refs)} {{{symbol.body}}}\n"
    if isinstance(symbol, Alias):
        target = repr(symbol.target) if isinstance(symbol.target, Symbol) else symbol.target.ref
        return f"{symbol.ref} = {symbol.before}{symbol.type_text}, {target}{symbol.after}\n"
    assert isinstance(symbol, Variable)
    value = repr(symbol.initializer or symbol.value_type)
    return f"{symbol.ref} = {symbol.before}{value}{symbol.after}\n"


def _header(symbol: FunctionSymbol, owner: FunctionSymbol | Function, refs: list[str]) -> str:
    signature = owner.signature
    items = [described.text for described in signature.parameters]
    if refs:
        items = [f"{item} {ref}" for item, ref in zip(items, refs, strict=True)]
    listed = signature.listed(items)
    return f"{symbol.before}{signature.result_text} {symbol.ref}({listed}){symbol.after}"


def unused_prefix(function: Function, prefix: str) -> str:
    """A prefix from which numbered names can be made without meeting a name in the input."""
    names = " ".join(function.names)
    while prefix in names and re.search(rf"{re.escape(prefix)}\d", names):
        prefix += "_"
    return prefix


def _local_names(function: Function) -> dict[Value, str]:
    """Numbers stay while they still ascend, because `blockaddress` may refer to them."""
    values = list(function.parameters)
    for block in function.blocks:
        values += [block, *(found for found in block.instructions if found.type is not VOID)]
    prefix, serial, last = unused_prefix(function, "%t"), count(), -1
    names = {}
    for value in values:
        ref = value.ref
        if ref and ref[1].isdigit():
            ref, last = (ref, int(ref[1:])) if int(ref[1:]) > last else ("", last)
        names[value] = ref or f"{prefix}{next(serial)}"
    return names


def write_function(function: Function) -> str:
    names = _local_names(function)

    def name(value: Value) -> str:
        # Only a debug record can be left holding an instruction that is gone.
        return names.get(value) or ("poison" if value.op else value.ref)

    refs = [names[value] for value in function.parameters]
    lines = [f"\ndefine {_header(function.symbol, function, refs)} {{"]
    for block in function.blocks:
        lines.append(f"{names[block][1:]}:")
        lines += [f"  {write_instruction(found, name)}" for found in block.instructions]
    return "\n".join(lines) + "\n}\n"


def write_instruction(found: Instruction, name: Namer = lambda value: value.ref or "%_") -> str:
    result = f"{name(found)} = " if found.type is not VOID else ""
    if isinstance(found.detail, Call):
        return result + _call(found, found.detail, name) + found.metadata
    if isinstance(found.detail, Template):
        operands, blocks = list(map(name, found.operands)), list(map(name, found.blocks))
        return result + found.detail.format(o=operands, b=blocks) + found.metadata
    text = f"{found.op} {found.flags}{_operands(found, name)}".rstrip()
    return result + text + found.metadata


def _operands(found: Instruction, name: Namer) -> str:
    op = found.op
    typed = [f"{value.type.text} {name(value)}" for value in found.operands]
    if op in INTEGER_OPS or op in FLOAT_OPS:
        return f"{typed[0]}, {name(found.operands[1])}"
    if op in CASTS:
        return f"{typed[0]} to {found.type.text}"
    labels = [f"label {name(block)}" for block in found.blocks]
    match op:
        case "icmp" | "fcmp":
            return f"{found.predicate} {typed[0]}, {name(found.operands[1])}"
        case "load" | "store" | "atomicrmw" | "cmpxchg":
            return _access(found, [found.type.text, *typed] if op == "load" else typed)
        case "fence":
            return found.access.ordering
        case "getelementptr":
            return ", ".join([found.indexed.text, *typed])
        case "extractvalue" | "insertvalue":
            return ", ".join([*typed, *map(str, found.indices)])
        case "alloca":
            size = [] if typed == ["i32 1"] else typed
            space = found.type.text.split()[1:]
            type, align = found.allocation
            return ", ".join([type.text, *size, f"align {align}", *space])
        case "landingpad":
            cleanup, clauses = found.landing_pad
            lines = ["cleanup"] * cleanup + [f"{kind} {value!r}" for kind, value in clauses]
            return "\n          ".join([found.type.text, *lines])
        case "phi":
            edges = zip(found.operands, found.blocks, strict=True)
            listed = ", ".join(f"[ {name(value)}, {name(block)} ]" for value, block in edges)
            return f"{found.type.text} {listed}"
        case "switch":
            cases = zip(typed[1:], labels[1:], strict=True)
            table = "".join(f"    {case}, {label}\n" for case, label in cases)
            return f"{typed[0]}, {labels[0]} [\n{table}  ]"
        case "indirectbr":
            return f"{typed[0]}, [{', '.join(labels)}]"
        case "va_arg":
            return f"{typed[0]}, {found.type.text}"
    return ", ".join(typed + labels) or ("void" if op == "ret" else "")


def _access(found: Instruction, items: list[str]) -> str:
    align, volatile, ordering, operation = found.access
    words = [
        "atomic " * (bool(ordering) and found.op in ("load", "store")),
        "weak " * (operation == "weak"),
        "volatile " * volatile,
        f"{operation} " * (found.op == "atomicrmw"),
    ]
    return f"{''.join(words)}{', '.join(items)}{ordering and ' ' + ordering}, align {align}"


def _call(found: Instruction, call: Call, name: Namer) -> str:
    signature = call.signature
    callee = call.intrinsic or name(found.operands[0])
    operands = found.operands[not call.intrinsic :]
    arguments = []
    for described, value in zip(signature.parameters, operands, strict=False):
        wrapped = "" if value.type is described.type else f"{value.type.text} "  # in metadata
        arguments.append(f"{described.text} {wrapped}{name(value)}")
    result = signature.result_text
    if signature.fixed is not None:
        result = f"{signature.result.attributes} {signature.function_type}".lstrip()
    listed = ", ".join(arguments + ["..."] * (call.forwards and call.tail == "musttail "))
    bundles = call.bundles.format(o=list(map(name, operands[len(arguments) :])))
    text = (
        f"{call.tail}{'call' if call.intrinsic else found.op} {found.flags}{call.convention}"
        f"{result} {callee}({listed}){call.attributes}{bundles}"
    )
    if not found.blocks:
        return text
    first, *others = (f"label {name(block)}" for block in found.blocks)
    rest = f"unwind {others[0]}" if found.op == "invoke" else f"[{', '.join(others)}]"
    return f"{text}\n          to {first} {rest}"
