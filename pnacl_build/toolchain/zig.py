"""Runs Zig, and asks it for the WASI libraries that it builds on first use."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pnacl_build.support.errors import PNaClError
from pnacl_build.toolchain.installation import zig_command

_EMPTY_OBJECT = b"\0asm\1\0\0\0\0\x09\x07linking\x02"


def run_zig(arguments: Sequence[str], folder: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            [*zig_command(), *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise PNaClError(f"cannot run Zig: {error.strerror}") from None


def build_with_zig(arguments: Sequence[str], folder: str) -> str:
    """Builds part of the libraries, and returns what Zig said."""
    done = run_zig(arguments, folder)
    log = os.fsdecode(done.stderr)
    if done.returncode:
        raise PNaClError(f"Zig could not build the WASI libraries: {log.strip()[-500:]}")
    return log


def zig_library() -> Path:
    """The folder of the sources that come with Zig."""
    return Path(zig_command()[0]).with_name("lib")


def bitcode(*arguments: str) -> bytes:
    """What a command writes to `out.bc`."""
    with tempfile.TemporaryDirectory(prefix="pnacl-") as work:
        build_with_zig([*arguments, "-target", "wasm32-wasi"], work)
        return Path(work, "out.bc").read_bytes()


def library_files(driver: str, *flags: str) -> list[str]:
    """The start file and the archives, read from the command that links an empty program."""
    with tempfile.TemporaryDirectory(prefix="pnacl-") as work:
        Path(work, "empty.o").write_bytes(_EMPTY_OBJECT)
        options = ["--target=wasm32-wasi", "-O2", *flags, "-v", "empty.o", "-o", "out"]
        log = build_with_zig([driver, *options], work)
        command = re.search(r"^wasm-ld .* -o out (.*\.a)\s*$", log, re.MULTILINE)
        if not command:
            raise PNaClError(f"Zig did not say where its libraries are: {log.strip()[-500:]}")
        files = re.split(r"(?<=\.[oa]) ", command[1])  # it does not quote spaces
        return [os.path.abspath(os.path.join(work, file)) for file in files if file != "empty.o"]
