"""Files that release 0.1.0 wrote still open. data/version1/main.c says how they were made."""

import json

import pytest
from linking import run
from places import DATA

import pnacl_build
from pnacl_build import cli
from pnacl_build.abi.notes import VERSION, read_notes

STORED = DATA / "version1"
OUTCOME = (42, "stored\n")


def stored(name):
    return (STORED / f"{name}.pnacl.ll").read_text()


def holds(new, old):
    """Whether `new` says all that `old` does; later releases may add fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", ["main32", "main64", "part32", "part64", "open", "closed"])
def test_stored_files_check_and_load(name):
    text = stored(name)
    assert read_notes(text).version == 1
    assert pnacl_build.check(text, program=name in ("open", "closed")) == []
    functions = pnacl_build.load(STORED / f"{name}.pnacl.ll").functions.values()
    assert sum(bool(function.blocks) for function in functions) == text.count("\ndefine ")


def test_stored_modules_link_and_run(int_bits):
    program = pnacl_build.link_modules([stored(f"main{int_bits}"), stored(f"part{int_bits}")])
    assert read_notes(program).version == VERSION
    assert run(program) == OUTCOME


def test_a_stored_library_links_and_runs():
    library = (STORED / "libpart.pnacl.a").read_bytes()
    assert run(pnacl_build.link_modules([stored("main32")], libraries=[library])) == OUTCOME


@pytest.mark.parametrize("name", ["open", "closed"])
def test_stored_programs_run(name):
    assert run(stored(name)) == OUTCOME


def test_a_stored_program_dumps_as_it_did(tmp_path):
    assert cli.main(["dump", str(STORED / "open.pnacl.ll"), "-o", str(tmp_path / "new.json")]) == 0
    new, old = (json.loads(p.read_text()) for p in (tmp_path / "new.json", STORED / "open.json"))
    assert holds(new, old)


def test_a_later_version_is_refused():
    later = stored("main32").replace("version 1", f"version {VERSION + 1}")
    with pytest.raises(pnacl_build.PNaClError, match="upgrade pnacl-build"):
        pnacl_build.link_modules([later])
