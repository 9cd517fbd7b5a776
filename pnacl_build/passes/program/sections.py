"""A section whose `__start_` or `__stop_` is used becomes one variable, with those at its ends."""

from pnacl_build.abi.addresses import Address
from pnacl_build.abi.data import FlatVariable
from pnacl_build.abi.files.stable_module import StableModule
from pnacl_build.ir.text import readable
from pnacl_build.passes.program.placement import gathered, redirect
from pnacl_build.support.errors import PNaClError


def run(program: StableModule) -> None:
    sections, program.notes.sections = program.notes.sections, {}
    places: dict[str, Address] = {}
    for name, refs in sections.items():
        whole, offsets = gathered(f"@pnacl.section.{name}", [_member(program, r) for r in refs])
        offsets |= {f"@__start_{name}": 0, f"@__stop_{name}": whole.size}
        program.add(whole)
        members = set(refs)
        places |= {
            ref: Address(whole, offset)
            for ref, offset in offsets.items()
            if ref in members or (ref in program.symbols and not program.symbols[ref].defined)
        }
    redirect(program, places)
    program.notes.keep_only(program.symbols)


def _member(program: StableModule, ref: str) -> FlatVariable:
    member = program.symbols[ref]
    if not isinstance(member, FlatVariable) or member.thread_local:
        objection = "is not an ordinary variable; put its address there instead"
    elif program.linkage(member) != "internal":
        objection = "is exported; export a function that returns its address"
    else:
        return member
    raise PNaClError(f"{readable(ref)} is in a section whose bounds are used, but {objection}")
