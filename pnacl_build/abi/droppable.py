"""What the stable form may leave out without changing what a program does. The rest is refused.

Metadata is not listed: LLVM's own rule is that it may be dropped, and `!func_sanitize` alone
stands for data that the program reads.
"""

import re
from functools import cache

from pnacl_build.abi.assembly import first_effect
from pnacl_build.ir.module import Module
from pnacl_build.ir.signature import Signature
from pnacl_build.ir.symbols import LINKAGES, FunctionSymbol, Symbol, Variable
from pnacl_build.ir.text import unquote
from pnacl_build.ir.types import I32, PTR
from pnacl_build.support.errors import PNaClError


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What may stand before a result's type. These conventions only choose registers.
_CONVENTIONS = _words("""
    ccc fastcc coldcc tailcc swifttailcc preserve_mostcc preserve_allcc preserve_nonecc
    cxx_fast_tlscc x86_stdcallcc x86_fastcallcc x86_thiscallcc x86_vectorcallcc x86_regcallcc
    x86_64_sysvcc win64cc intel_ocl_bicc arm_apcscc arm_aapcscc arm_aapcs_vfpcc aarch64_vector_pcs
    riscv_vector_cc riscv_vls_cc spir_func
""")
_BINDINGS = LINKAGES | _words("dso_local hidden protected dllimport dllexport")
_FUNCTION_PROMISES = _words("""
    allockind allocsize builtin convergent memory mustprogress nobuiltin nocallback
    nocreateundeforpoison nodivergencesource noduplicate nofree nomerge norecurse noreturn nosync
    nounwind null_pointer_is_valid speculatable strictfp vscale_range willreturn
    presplitcoroutine coro_elide_safe coro_only_destroy_when_complete
""")
_FUNCTION_TUNING = _words("""
    alignstack alwaysinline cold hot hybrid_patchable inlinehint jumptable minsize noimplicitfloat
    noinline nonlazybind noprofile noredzone optdebug optforfuzzing optnone optsize skipprofile
    uwtable
""")
# Checks that a compiler has added already, or that only a code generator can add.
_FUNCTION_HARDENING = _words("""
    disable_sanitizer_instrumentation fn_ret_thunk_extern nocf_check nosanitize_bounds
    nosanitize_coverage safestack sanitize_address sanitize_alloc_token sanitize_hwaddress
    sanitize_memory sanitize_memtag sanitize_numerical_stability sanitize_realtime
    sanitize_realtime_blocking sanitize_thread sanitize_type shadowcallstack
    speculative_load_hardening ssp sspreq sspstrong
""")
_PARAMETER_PROMISES = _words("""
    align alignstack allocalign allocptr byref captures dead_on_return dead_on_unwind
    dereferenceable dereferenceable_or_null elementtype immarg initializes inreg noalias noext
    nofpclass nofree nonnull noundef range readnone readonly returned sret swiftasync writable
    writeonly
""")
# These are not dropped: the passes lower them, or refuse them where they cannot.
_LOWERED = _words("byval nest returns_twice signext swiftcc swifterror swiftself zeroext")
_KNOWN = (
    _FUNCTION_PROMISES | _FUNCTION_TUNING | _FUNCTION_HARDENING | _PARAMETER_PROMISES | _LOWERED
)

_HANDLER = "enter it from an ordinary function that the back end calls"
_HOOK = "add __attribute__((no_instrument_function)), or call the hook in the source"
_WINDOWS = "compile for a target other than MSVC's"
_ADVICE = {"naked": "write the function without it", "inalloca": _WINDOWS, "preallocated": _WINDOWS}
# LLVM ignores an attribute in quotes unless a code generator looks for it. These change the code.
_ACTED_ON = {
    **dict.fromkeys(("interrupt", "signal", "cmse_nonsecure_entry"), _HANDLER),
    "cmse_nonsecure_call": "call through an ordinary pointer",
    "fentry-call": _HOOK,
    **{
        f"instrument-function-{place}{when}": _HOOK
        for place in ("entry", "exit")
        for when in ("", "-inlined")
    },
}
_ATTRIBUTE = re.compile(r'(?<!\S)(?:"([^"]*)"|([a-z_]+))')
_ARGUMENTS = re.compile(r"\([^()]*\)")
_JUMP_POINTS = ("@setjmp", "@_setjmp", "@sigsetjmp", "@__sigsetjmp")


@cache
def _objection_to_convention(convention: str) -> str | None:
    for word in _ARGUMENTS.sub("", convention).split():
        if word not in _CONVENTIONS and word not in _BINDINGS:
            way_out = _HANDLER if "intr" in word else "use the C convention"
            return f"the calling convention {word} has no stable form; {way_out}"
    return None


@cache
def _objection_to_attributes(attributes: str) -> str | None:
    count = 1
    while count:
        attributes, count = _ARGUMENTS.subn("", attributes)
    for quoted, plain in _ATTRIBUTE.findall(attributes):
        if quoted in _ACTED_ON:
            return f'the attribute "{quoted}" has no stable form; {_ACTED_ON[quoted]}'
        if plain and plain not in _KNOWN:
            return f"the attribute {plain} has no stable form; {_ADVICE.get(plain, 'remove it')}"
    return None


def objection(convention: str, signature: Signature, attributes: str) -> str | None:
    """To a definition or a call. `attributes` has the contents of its groups."""
    lists = [attributes, *[each.attributes for each in (signature.result, *signature.parameters)]]
    objections = filter(None, map(_objection_to_attributes, lists))
    return _objection_to_convention(convention) or next(objections, None)


def returns_twice(attributes: str) -> bool:
    return "returns_twice" in attributes.split()


def second_return(callee: Symbol | None) -> str | None:
    """The objection to a callee that returns twice. A body that is lowered returns only once."""
    if callee and (callee.ref in _JUMP_POINTS or not callee.is_imported):
        return None
    name = callee.name if callee else "this callee"
    return f"{name} returns twice, which only setjmp may do in the stable form"


def check_module(module: Module) -> None:
    """Refuses what is outside functions and cannot be dropped."""
    if (index := module.layout.index_type(PTR)) is not I32:
        raise PNaClError(
            f"this data layout computes offsets in {index}, and the stable form does so in i32"
        ).near("target datalayout")
    lines = re.findall(r'(?m)^module asm ("[^"]*")', module.head)
    if statement := first_effect(module, b"\n".join(map(unquote, lines))):
        raise PNaClError(
            f"file-level assembly has no stable form, unless it emits nothing: `{statement}`; "
            "build the source's portable variant"
        ).near("module asm")
    for symbol in module.symbols.values():
        if found := _objection_to_symbol(module, symbol):
            raise PNaClError(found).near(symbol.ref, after="(?m)^(?:de.*)?")


def _objection_to_symbol(module: Module, symbol: Symbol) -> str | None:
    if symbol.ref.startswith("@llvm."):
        return None
    if isinstance(symbol, FunctionSymbol):
        if symbol.is_imported and returns_twice(module.attributes(symbol.after)):
            return second_return(symbol)
        if "!func_sanitize" in symbol.after:
            return (
                f"{symbol.ref} has a signature that callers read from before its code, which the "
                "stable form cannot hold; add -fno-sanitize=function"
            )
    elif isinstance(symbol, Variable) and symbol.defined:
        if "externally_initialized" in symbol.before:
            return f"{symbol.ref} is externally_initialized, which has no stable form; import it"
        if symbol.linkage == "appending":
            return f"{symbol.ref} has appending linkage, which has no stable form; use a section"
    return None
