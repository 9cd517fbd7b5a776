"""`pnacl-build run`: arguments, streams and status pass through, and files only when asked."""

import subprocess
import sys

import pytest
import wasmtime
from wasm_programs import Source

from pnacl_build.support.errors import PNaClError
from pnacl_build.toolchain.runner import run

PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv) {
    if (!strcmp(argv[1], "trap")) __builtin_trap();
    if (!strcmp(argv[1], "exit")) exit(atoi(argv[2]));
    FILE *in = strcmp(argv[1], "open") ? stdin : fopen(argv[2], "r");
    if (!in) return 9;
    for (int c; (c = getc(in)) != EOF;) putchar(c);
    for (int i = 1; i < argc; i++) fprintf(stderr, "<%s>", argv[i]);
    return getenv("PATH") != 0;
}
"""


@pytest.fixture(scope="module")
def wasm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "app.wasm").write_bytes(Source(folder, PROGRAM).lowered())
    return folder / "app.wasm"


def command(*words, **options):
    done = subprocess.run(
        [sys.executable, "-m", "pnacl_build", "run", *words],
        capture_output=True,
        encoding="utf-8",
        **options,
    )
    return done.returncode, done.stdout, done.stderr


def test_arguments_and_streams_pass_through(wasm):
    outcome = command(wasm, "--", "two words", "--flag", "é", input="typed\n")
    assert outcome == (0, "typed\n", "<two words><--flag><é>")


@pytest.mark.parametrize("status", [0, 3, 125, 200, 255])
def test_the_exit_status_passes_through(wasm, status, capfd):
    assert run(wasm.read_bytes(), ["app", "exit", str(status)]) == status
    assert capfd.readouterr().err == ""


def test_a_trap_is_reported_like_an_abort(wasm):
    status, _, errors = command(wasm, "--", "trap")
    assert status == 134
    assert "unreachable" in errors
    assert "Traceback" not in errors


def test_a_directory_is_visible_only_when_asked(wasm, tmp_path, monkeypatch, capfd):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "note").write_text("inside")
    monkeypatch.chdir(tmp_path)
    assert run(wasm.read_bytes(), ["app", "open", "data/note"]) == 9
    assert run(wasm.read_bytes(), ["app", "open", "data/note"], ["data"]) == 0
    assert capfd.readouterr().out == "inside"
    with pytest.raises(PNaClError, match="absent: cannot open"):
        run(wasm.read_bytes(), ["app"], ["absent"])


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (b"\0asm nonsense", "not a WASI module"),
        (b"", "not a WASI module"),
        (wasmtime.wat2wasm('(module (import "host" "f" (func)))'), "host::f"),
        (wasmtime.wat2wasm("(module)"), "no entry point"),
    ],
)
def test_what_cannot_run_is_refused(module, message):
    with pytest.raises(PNaClError, match=message):
        run(bytes(module), ["app"])
