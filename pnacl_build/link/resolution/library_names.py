"""How `-l NAME` and `LIBS` name a library."""

from pnacl_build.support.errors import PNaClError

PREFIX, SUFFIX = "lib", ".pnacl.a"
# A build written for a native linker names these, and the C and C++ runtimes supply them.
PART_OF_THE_RUNTIME = {"c", "m", "dl", "rt", "pthread", "c++", "stdc++"}


def file_name(library: str) -> str:
    return library if library.endswith(".a") else f"{PREFIX}{library}{SUFFIX}"


def not_found(library: str, searched: list[str]) -> PNaClError:
    where = f"in {', '.join(searched)}" if searched else "because no directory is given"
    return PNaClError(f"cannot find {file_name(library)} {where}; add its own with -L or LIBPATH")
