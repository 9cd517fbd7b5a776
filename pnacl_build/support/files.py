"""Reading and writing users' files, with failures as messages."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from pnacl_build.support.errors import PNaClError


def read_input(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise PNaClError(f"cannot read: {error.strerror}", os.fspath(path)) from None


def python_files(folder: str, suffixes: tuple[str, ...] = (".py",)) -> Iterator[str]:
    """The paths of the sources in `folder` and below it, in a fixed order."""
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        yield from (os.path.join(parent, name) for name in sorted(names) if name.endswith(suffixes))


@cache
def own_digest(*folders: str) -> str:
    """Stands for the code in these folders of this package, and for llvmlite, which fixes LLVM."""
    from hashlib import sha256

    import llvmlite

    package, digest = os.path.dirname(os.path.dirname(__file__)), sha256()
    for folder in folders:
        for path in python_files(os.path.join(package, folder), (".py", ".cpp")):
            digest.update(f"\0{os.path.basename(path)}\0".encode() + read_input(path))
    return f"pnacl-build={digest.hexdigest()[:16]} llvmlite={llvmlite.__version__}"


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Afterwards `path` holds all of `data`, with the mode that it had, or is as it was."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:  # /dev/null or a pipe, which must not be replaced
                device.write(data)
        else:
            _replace(os.path.realpath(path), data)
    except OSError as error:
        raise PNaClError(f"cannot write: {error.strerror}", os.fspath(path)) from None


def _replace(path: str, data: bytes) -> None:
    beside = os.path.join(os.path.dirname(path), f".pnacl-{os.urandom(8).hex()}.tmp")
    try:
        with open(beside, "xb") as file:
            with suppress(FileNotFoundError):  # before there is anything to read
                os.chmod(beside, stat.S_IMODE(os.stat(path).st_mode))
            file.write(data)
        os.replace(beside, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(beside)
        raise


def write_beside(path: str, texts: dict[str, str]) -> None:
    """Each text goes to the file whose name is `path` with that suffix added."""
    for suffix, text in texts.items():
        write_atomically(path + suffix, text.encode(errors="surrogateescape"))
