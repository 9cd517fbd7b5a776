"""Closed programs: the C library lowered and linked in."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from linking import c, exported, functions, imported, ir, lower, run, run_wasm, status, zig
from places import ROOT
from wasm_programs import TRAP
from wasm_programs import zig as run_zig

import pnacl_build
from pnacl_build.abi import lines
from pnacl_build.abi.checking.checker import violations
from pnacl_build.abi.notes import read_notes
from pnacl_build.frontend import llvm
from pnacl_build.ir.reading.reader import top_level
from pnacl_build.ir.target import Target
from pnacl_build.ir.text import GLOBAL
from pnacl_build.link.linker import link
from pnacl_build.link.resolution.archive import make_archive
from pnacl_build.link.resolution.replaceable import is_used_by_libraries
from pnacl_build.support.ar import pack
from pnacl_build.support.errors import PNaClError
from pnacl_build.toolchain import libc_sources, libraries
from pnacl_build.toolchain.file_names import library_name
from pnacl_build.toolchain.zig import zig_library

SMALL = """
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    int main(int count, char **words) {
        volatile double *cell = malloc(sizeof *cell);
        *cell = sin(count);
        printf("%lld %f\\n", 1LL << 40 | count, *cell);
    }
"""
SYSTEM = ["wasi_snapshot_preview1.*", "llvm.wasm.memory.*"]
PROGRAMS = {
    "maths.c": """
        #include <math.h>
        #include <stdio.h>
        volatile double values[] = {0.5, 1.5, 2.5, -0.5, -0.0, -3.7, 0.49999999999999994,
                                    4503599627370495.5, 4503599627370497.0, 1e300, INFINITY};
        int main(void) {
            for (int i = 0; i < 11; i++) {
                double x = values[i]; float y = x;
                printf("%a %a %a %a %a ", floor(x), ceil(x), trunc(x), rint(x), nearbyint(x));
                printf("%a %a %a %a\\n", round(x), rintf(y), floorf(y), copysign(2, x));
                if (i < 9) printf("%a %a %La\\n", fmod(x, 0.3), fmodf(y, 0.3f), x / 3.0L);
            }
        }""",
    "library.c": """
        #include <errno.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
        int main(void) {
            int cells[] = {3, 1, 2};
            qsort(cells, 3, sizeof *cells, order);
            long long wide = strtoll("99999999999999999999", 0, 10);
            printf("%d %lld %s %s\\n", cells[0], wide, strerror(errno), getenv("COLOUR"));
            char *large = calloc(1, 3 << 20);
            printf("%d %d ", large[2 << 20], malloc(-99) != 0);
            printf("the last line is flushed");
            return 3;
        }""",
    "strings.cpp": """
        #include <cstdio>
        #include <map>
        #include <string>
        struct Noisy { ~Noisy() { std::puts("destroyed"); } } noisy;
        int main(int count, char **words) {
            std::map<std::string, int> seen{{"one", 1}, {"a key too long to be stored inline", 2}};
            seen[words[0]] += count;
            for (auto &[key, value] : seen) std::printf("%s %d\\n", (key + "!").c_str(), value);
        }""",
}


@pytest.mark.parametrize("int_bits", [32, 64])
def test_a_closed_program_imports_only_system_calls(int_bits):
    program = link([c(SMALL, "a.c", int_bits)], libc=True, allow_imports=SYSTEM)
    assert exported(program) == {"@_start"}
    assert all("wasi" in ref or "wasm.memory" in ref for ref in imported(program))
    assert run(program) == (0, "1099511627777 0.841471\n")


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_closed_program_behaves_as_the_native_one(name):
    program = link([c(PROGRAMS[name], name)], libc=True, allow_imports=SYSTEM)
    assert run(program) == run_wasm(zig(name, PROGRAMS[name], "-O1"))


def test_frem_needs_no_library_even_in_a_programs_own_fmod():
    module = ir(
        "define double @fmod(double %a, double %b) {\n%r = frem double %a, %b\nret double %r\n}"
    )
    program = link([module], libc=True, exports=["fmod"])
    assert " frem " not in program
    assert functions(program)("fmod", 7.5, 2.0) == 1.5


def test_a_programs_definitions_replace_the_librarys_for_the_library_too():
    module = c("""
        #include <string.h>
        static char pool[64]; char *(*volatile copy)(const char *) = strdup;
        void *malloc(unsigned long size) { return pool; }
        int main(void) { return copy("x") == pool ? 7 : 0; }""")
    assert exported(link([module], libc=True)) == {"@_start"}
    assert status(module, libc=True) == 7


@pytest.mark.parametrize("attribute", ["", "__attribute__((weak))"])
def test_a_users_library_wins_over_what_a_libc_member_brings_along(attribute):
    """libc's `strdup` is pulled first, and comes with a `malloc`."""
    main = c("""
        #include <stdlib.h>
        #include <string.h>
        void *volatile first, *volatile second;
        int main(int count, char **words) {
            first = strdup(*words); second = malloc(count);
            return first == second ? 7 : 0;
        }""")
    allocator = c(f"char pool[64]; {attribute} void *malloc(unsigned long n) {{ return pool; }}")
    assert status(main, libraries=[("x.a", make_archive([allocator]))], libc=True) == 7


def test_an_absent_weak_symbol_is_null_and_calling_it_traps():
    module = c("""
        __attribute__((weak)) int f(void); __attribute__((weak)) extern char bytes[];
        struct { int n; void *f, *past; } volatile cells = {2, f, bytes + 5};
        __typeof__(cells) *volatile pointer = &cells;
        int main(int count, char **words) {
            return count > 1 ? f() : pointer->n + (long)pointer->f + (long)pointer->past + (long)f;
        }""")
    program = link([module], libc=True)
    assert "extern_weak" not in program
    assert (run(program)[0], run(program, "call")[0]) == (7, TRAP)


def test_a_named_entry_point_flushes_the_streams():
    module = c('#include <stdio.h>\nvoid _start(void) { printf("%d", 5); }')
    assert run(link([module], libc=True)) == (0, "5")


def test_a_refused_system_call_is_traced_to_the_program():
    with pytest.raises(PNaClError, match=r"fd_write, needed by .* libc\(.* in a\.c"):
        link([c(SMALL)], libc=True, allow_imports=[])


@pytest.mark.parametrize("modules_too", [False, True])
def test_lowering_a_closed_program_again_applies_a_plugin_to_the_library(modules_too):
    plugins = [ROOT / "examples" / "soft_muldiv" / "pnacl_soft_muldiv.py"]
    source = zig(
        "a.c", SMALL.replace("sin(count)", "sin(count * count)"), "-O1", "-S", "-emit-llvm"
    )
    module = pnacl_build.simplify(source.decode(), plugins=plugins * modules_too)
    linked = link([("a.c", module.encode())], libc=True)
    program = pnacl_build.simplify(linked, plugins=plugins)
    forbidden = re.compile(r"= (?:mul|[su]div|[su]rem) ")
    assert forbidden.search(linked) and not forbidden.search(program)
    assert not violations(program, program=True)
    assert run(program) == (0, "1099511627777 0.841471\n")


def test_the_library_is_lowered_once(monkeypatch):
    first = link([c(SMALL)], libc=True)
    monkeypatch.setattr(libraries.Runtime, "_lower", lambda *_: pytest.fail("lowered again"))
    assert link([c(SMALL)], libc=True, notify=pytest.fail) == first


def test_the_library_has_positions_only_if_the_program_has(tmp_path):
    def linked(flag):
        run_zig(
            tmp_path, "cc", "--target=wasm32-wasi", "-O1", flag, "-S", "-emit-llvm", "a.c", "-oa.ll"
        )
        return link([("a.c", lower("a.c", (tmp_path / "a.ll").read_bytes(), 32))], libc=True)

    (tmp_path / "a.c").write_text('int puts(const char *); int main(void) { return puts("a"); }')
    plain, located = linked("-g0"), linked("-g")
    assert "; pnacl lines" not in plain
    assert re.sub(r"; pnacl lines .*\n", "", located) == plain
    words = read_notes(located).lines
    files = {at.file for each in words.values() for at, _ in lines.decoded(each) if at}
    of_library = {file for file in files if not file.endswith("a.c")}
    assert "libc/musl/src/stdio/puts.c" in of_library
    assert all(file.startswith("libc/") and (zig_library() / file).is_file() for file in of_library)


@pytest.mark.parametrize(
    "folder", ["/opt/libc/zig/", "../../lib/", "C:\\zig\\lib\\", "", "lib/libc/musl/../../"]
)
def test_a_source_has_one_name_wherever_zig_was(folder):
    name = "libc/wasi/libc-bottom-half/cloudlibc/src/libc/unistd/read.c"
    assert library_name(folder + name) == name
    assert library_name(folder + "unknown.c") == "unknown.c"


def test_links_on_a_cold_cache_compile_the_library_once(tmp_path, monkeypatch):
    both_missed, builds = Barrier(2, timeout=60), []

    def build(language):
        builds.append(language)
        time.sleep(0.2)  # for the other to get here too, if it can
        return pack([("index", b"{}")])

    monkeypatch.setattr(libraries, "user_cache", lambda: tmp_path / "new")
    monkeypatch.setattr(libc_sources, "build", build)
    runtimes = [libraries.Runtime("c", Target(32), lambda _: both_missed.wait()) for _ in "ab"]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda each: each._compiled("0"), runtimes)) == [b"{}"] * 2
    assert builds == ["c"]


@pytest.mark.parametrize("damage", ["overwritten", "unwritable"])
def test_a_broken_lock_stops_no_link(damage, tmp_path, monkeypatch):
    lock = tmp_path / "libc.lock"
    lock.mkdir() if damage == "unwritable" else lock.write_bytes(b"other contents" * 999)
    monkeypatch.setattr(libraries, "user_cache", lambda: tmp_path)
    monkeypatch.setattr(libc_sources, "build", lambda _: pack([("index", b"{}")]))
    assert libraries.Runtime("c", Target(32), print).member("@puts") is None


@pytest.mark.parametrize("damage", ["overwritten", "unwritable"])
def test_a_broken_cache_costs_only_time(damage, tmp_path, monkeypatch):
    expected = link([c("int main(void) { return 3; }")], libc=True)
    (tmp_path / "libc.sqlite").symlink_to(Path(libraries.user_cache(), "libc.sqlite"))
    lowered = tmp_path / "lowered-libc.sqlite"
    lowered.mkdir() if damage == "unwritable" else lowered.write_bytes(b"other contents" * 999)
    monkeypatch.setattr(libraries, "user_cache", lambda: tmp_path)
    with ThreadPoolExecutor(2) as pool:
        racing = pool.map(lambda _: link([c("int main(void) { return 3; }")], libc=True), "ab")
        assert set(racing) == {expected}


def test_an_open_program_keeps_all_that_the_c_library_calls():
    library = libraries.Runtime("c", Target(32), print)
    defined, files = library._index
    called = set()
    for number, file in enumerate(files[1:], 1):
        source = library._compiled(str(number))
        if file.endswith(".ll"):
            bodies = (body for _, body in top_level(source.decode("latin-1")))
            called.update(ref for body in bodies for ref in GLOBAL.findall(body))
        else:
            module = llvm.parse(source)
            symbols = (*module.functions, *module.global_variables)
            called.update(f"@{symbol.name}" for symbol in symbols if symbol.is_declaration)
    missed = {ref for ref in called & defined.keys() if not is_used_by_libraries(ref)}
    assert "@abort" in called
    assert missed == set()
