"""Stable instructions as LLVM's WebAssembly code generator needs them, and the object it makes.

No IR optimiser runs, but the code generator folds poison too, and the stable form has none. So
each operation that LLVM leaves undefined is given the result that WebAssembly gives it:

    %y = shl i8 %x, %n            %m = and i8 %n, 7
                                  %y = shl i8 %x, %m
"""

import itertools
import re
from collections.abc import Iterable

from pnacl_build.frontend.llvm import binding, parse
from pnacl_build.ir.text import NAME
from pnacl_build.link.threads import IMAGE, OPERATIONS
from pnacl_build.support.errors import PNaClError

TRIPLE = "wasm32-unknown-wasip1"
HEADER = (
    'target datalayout = "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"\n'
    f'target triple = "{TRIPLE}"\n'
)
_CPU = "lime1"  # what Zig builds its libraries for; it has no threads

_UNDEF = re.compile(r" undef(?![-\w$.:])")
_ZERO_IS_POISON = re.compile(r"(@llvm\.ct[lt]z\.i\d+\([^,]*, i1 )true")
_SHIFT = re.compile(r" = (shl|lshr|ashr) i(\d+) ([^\s,]+), (\S+)")
_DIVISION_BY_ZERO = re.compile(r" = [su](?:div|rem) (i\d+) [^\s,]+, (?:0|zeroinitializer)(?!\S)")
_CONVERSION = re.compile(r" = (fpto[su]i) (float|double) (\S+) to (i\d+)")
_NACL_CALL = re.compile(rf"^ *(%{NAME} = )?call (\S+) @llvm\.nacl\.([\w.]+)\((.*)\)", re.MULTILINE)


def native_body(body: str) -> str:
    """A stable function's instructions, free of poison and of `llvm.nacl` intrinsics."""
    temporaries = (f'%"native:{number}"' for number in itertools.count())

    def shift(line: str) -> str:
        found = _SHIFT.search(line)
        if not found or (found[4].isdigit() and int(found[4]) < int(found[2])):
            return line
        opcode, bits, value, amount = found.groups()
        masked = next(temporaries)
        return (
            f"  {masked} = and i{bits} {amount}, {int(bits) - 1}\n"
            f"{line[: found.start()]} = {opcode} i{bits} {value}, {masked}"
        )

    body = _UNDEF.sub(" zeroinitializer", body)
    body = _ZERO_IS_POISON.sub(r"\1false", body)
    body = _DIVISION_BY_ZERO.sub(r" = add \1 0, 0\n  call void @llvm.trap()", body)
    body = _CONVERSION.sub(_saturate, body)
    if "@llvm.nacl." in body:
        body = _NACL_CALL.sub(lambda found: _resolve(found, next(temporaries)), body)
    return "\n".join(map(shift, body.split("\n")))


def _saturate(conversion: re.Match[str]) -> str:
    opcode, real, value, integer = conversion.groups()
    suffix = "f32" if real == "float" else "f64"
    return f" = call {integer} @llvm.{opcode}.sat.{integer}.{suffix}({real} {value})"


def _resolve(call: re.Match[str], temporary: str) -> str:
    """An `llvm.nacl` call as instructions. Volatile accesses arrive as atomic ones."""
    assign, result, name, arguments = call.groups("")
    instruction: str
    match name.split("."), arguments.split(", "):
        case ["atomic", "load", _], [address, _]:
            instruction = f"load atomic volatile {result}, {address} {_order(result)}"
        case ["atomic", "store", type_], [value, address, _]:
            instruction = f"store atomic volatile {value}, {address} {_order(type_)}"
        case ["atomic", "rmw", _], [code, address, value, _] if code[4:] in OPERATIONS:
            instruction = f"atomicrmw volatile {OPERATIONS[code[4:]]} {address}, {value} seq_cst"
        case ["atomic", "cmpxchg", _], [address, old, new, _, _]:
            return (
                f"  {temporary} = cmpxchg volatile {address}, {old}, {new} seq_cst seq_cst\n"
                f"  {assign}extractvalue {{ {result}, i1 }} {temporary}, 0"
            )
        case ["atomic", "fence", *_], _:
            instruction = "fence seq_cst"
        case ["atomic", "is", "lock", "free"], [size, _]:
            instruction = f"icmp ule {size}, 8"
        case ["read", "tp"], _:
            instruction = f"bitcast ptr {IMAGE} to ptr"  # the only thread's own copy
        case ["setjmp" | "longjmp"], _:
            raise PNaClError(
                f"the program uses {name} (llvm.nacl.{name}), which WASI cannot do without "
                "exception handling; return errors instead, or use a back end that has it"
            )
        case _:
            raise PNaClError(f"not in the stable form: {call[0].strip()}")
    return f"  {assign}{instruction}"


def _order(integer: str) -> str:
    return f"seq_cst, align {int(integer[1:]) // 8}"


def emit_object(text: str, features: Iterable[str]) -> bytes:
    llvm = binding()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine(
        cpu=_CPU,
        features=",".join(f"+{feature}" for feature in sorted(features)),
        opt=2,
        reloc="static",
        codemodel="default",
    )
    with parse(text) as module:
        code: bytes = machine.emit_object(module)
    return code
