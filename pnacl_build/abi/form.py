"""The vocabulary of the stable form, which its writer and its checker share."""

from functools import cache

from pnacl_build.ir.constants import constant
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.types import I32, PTR, Type
from pnacl_build.ir.values import Instruction, Value

# Besides 1, the alignment that an access may state.
ALIGNMENTS = {"float": 4, "double": 8}
LINKAGES = ("weak", "weak_odr", "linkonce", "linkonce_odr", "common", "extern_weak")  # of modules
ATOMIC_OPERATIONS = {"add": 1, "sub": 2, "or": 3, "and": 4, "xor": 5, "xchg": 6}  # of `rmw`
STRUCTORS = ("@llvm.global_ctors", "@llvm.global_dtors")
STRUCTOR_TYPE = "{ i32, void ()*, i8* }"
_RENAMED = {
    "llvm.memcpy": "@llvm.memcpy.p0i8.p0i8.i32",
    "llvm.memmove": "@llvm.memmove.p0i8.p0i8.i32",
    "llvm.memset": "@llvm.memset.p0i8.i32",
    "llvm.stacksave": "@llvm.stacksave",
    "llvm.stackrestore": "@llvm.stackrestore",
}


def integer_types(int_bits: int) -> list[str]:
    return [f"i{bits}" for bits in (8, 16, 32, 64) if bits <= int_bits]


def spelled(type: Type) -> str:
    """Addresses are integers."""
    return "i32" if type is PTR else type.text


def access_size(access: Instruction) -> int:
    """Of a load or a store of a stable type, in bytes. It is the natural alignment too."""
    return ((access if access.op == "load" else access.operands[0]).type.bits or 32) // 8


@cache
def function_type(signature: Signature) -> str:
    parameters = ", ".join(spelled(described.type) for described in signature.parameters)
    return f"{spelled(signature.result.type)} ({parameters})"


@cache
def intrinsics(int_bits: int) -> dict[str, tuple[str, ...]]:
    """For each intrinsic, its result and then its parameters."""
    rows = [
        "memcpy.p0i8.p0i8.i32 void i8* i8* i32 i32 i1",
        "memmove.p0i8.p0i8.i32 void i8* i8* i32 i32 i1",
        "memset.p0i8.i32 void i8* i8 i32 i32 i1",
        "stacksave i8*",
        "stackrestore void i8*",
        "trap void",
        "nacl.read.tp i8*",
        "nacl.setjmp i32 i8*",
        "nacl.longjmp void i8* i32",
        "nacl.atomic.fence void i32",
        "nacl.atomic.fence.all void",
        "nacl.atomic.is.lock.free i1 i32 i8*",
    ]
    for name in ("fabs", "sqrt"):
        rows += [f"{name}.f32 float float", f"{name}.f64 double double"]
    for rank, t in enumerate(integer_types(int_bits)):
        rows += [
            f"nacl.atomic.load.{t} {t} {t}* i32",
            f"nacl.atomic.store.{t} void {t} {t}* i32",
            f"nacl.atomic.rmw.{t} {t} i32 {t}* {t} i32",
            f"nacl.atomic.cmpxchg.{t} {t} {t}* {t} {t} i32 i32",
            *[f"bswap.{t} {t} {t}"] * (rank >= 1),
            *[f"ctlz.{t} {t} {t} i1", f"cttz.{t} {t} {t} i1", f"ctpop.{t} {t} {t}"] * (rank >= 2),
        ]
    return {f"@llvm.{name}": tuple(types) for name, *types in map(str.split, rows)}


def declaration(ref: str, int_bits: int) -> str:
    result, *parameters = intrinsics(int_bits)[ref]
    return f"declare {result} {ref}({', '.join(parameters)})"


def target_intrinsic(ref: str) -> str | None:
    """What LLVM calls the import `ref`, if it stands for an intrinsic of the source's target."""
    name = ref.removeprefix("@pnacl.target.")
    return f"@llvm.{name}" if name != ref else None


def intrinsic_call(found: Instruction) -> tuple[str, list[Value]]:
    """The callee and the arguments as the stable form has them."""
    arguments = list(found.operands)
    if found.op.startswith("llvm.mem"):
        arguments.insert(3, constant(I32, 1))  # the alignment
    return _RENAMED.get(found.op) or found.call.intrinsic, arguments
