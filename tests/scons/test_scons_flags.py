"""The host's flags apply if they say what a program means, and mistakes are pointed out."""

import shlex
import shutil

import pytest
from projects import ENV, plugin
from projects import project as project

from pnacl_build.scons.host.flags import sorted_out

APPLY = """
    -DA=1 -D B -UC -Iinc -I /Inc -isystem /Data -iquote q -include c.h -imacros m.h -std=gnu99
    -ansi -funsigned-char -fno-signed-char -fwrapv -ftrapv -fshort-enums -fshort-wchar
    -fpack-struct=2 -fcommon -fno-strict-aliasing -fno-builtin-memcpy -ffast-math
    -ffp-contract=off -fgnu89-inline -mms-bitfields -Wno-int-conversion -w -x c
"""
STAY_OUT = """
    -O3 -g3 -march=native -mavx2 -xHost -m64 -Wall -Werror -Wl,-z,now -Wp,-MD,x.d -fPIC -flto=auto
    -fsanitize=address -fstack-protector-strong -fno-tree-vrp -finline-functions -pthread -MMD -MF
    x.d -arch arm64 -isysroot /sdk --sysroot=/sdk -target x86_64-linux --param a=1 -std=c++17
    /nologo /O2
"""


def sort(text, ignored=()):
    applied, unknown = sorted_out(shlex.split(text), False, ignored)
    return [word for flag in applied for word in flag.words], [*map(str, unknown)]


def test_which_flags_apply():
    assert sort(f"{STAY_OUT} {APPLY} {STAY_OUT}") == (APPLY.split(), [])
    assert sort("-Wp,-DA,-UB /DC=1 --include=c.h")[0] == ["-DA", "-UB", "-DC=1", "-include", "c.h"]
    assert sort("-fnovel -Xclang -DA @more") == ([], ["-fnovel", "-Xclang -DA", "@more"])
    assert sort("-D SSE2 -DA -fnovel", ["-DSSE*", "-fnovel"]) == (["-DA"], [])


SOURCE = r"""
#include <stdlib.h>
#include <found.h>
_Static_assert(sizeof TEXT == sizeof "a  b$" && LAST == 2 && FOUND + FORCED > 0, "");
_Static_assert(__OPTIMIZE__ && (char)200 > 0 && sizeof(long) == 4, "");
#ifdef __cplusplus
static_assert(__cplusplus == 201402 && LANGUAGE == 2, "");
#else
_Static_assert(__STDC_VERSION__ == 199901 && LANGUAGE == 1, "");
#endif
"""


def test_flags_reach_the_compiler_and_their_headers_are_scanned(project):
    project.write("c.c", SOURCE)
    project.write("x.cpp", SOURCE)
    project.write("host/found.h", "#error the host's")
    project.write("my dir/found.h", "#define FOUND 1")
    project.write("forced.h", "#define FORCED 1")
    project.sconstruct(
        ENV,
        r"""
        env.Replace(
            CCFLAGS="-march=native -funsigned-char -fnovel -Wno-class-memaccess -I/usr/include -O0",
            CFLAGS="-std=c99 -DLANGUAGE=1",
            CXXFLAGS="-std=c++14 -DLANGUAGE=2",
            CPPDEFINES={"LAST": 1},
            CPPPATH=["host"],
            PNACL_CCFLAGS=["-ULAST", "-DLAST=2", "-Imy dir"],
        )
        env["CPPFLAGS"] = r'''-DTEXT='"a\040 b$$"' -include forced.h'''
        env.LLVMIR(["c.c", "x.cpp"])
        """,
    )
    (warning,) = [line for line in project.scons().stderr.splitlines() if "warning" in line]
    assert "flag -fnovel is left out" in warning
    assert project.built() == set()
    for header in ("forced.h", "my dir/found.h"):
        project.write(header, project.read(header) + "0")
        assert project.built("-n") == {"c.c.ll", "x.cpp.ll"}
        project.write(header, project.read(header)[:-1])


def test_misspelt_variables(project):
    option = "@hookimpl\ndef pnacl_options(): yield Option(name='depth', default=1, help='')"
    project.write("mine.py", plugin(top=option))
    project.sconstruct(
        ENV,
        """
        env.Replace(PNACL_PLUGINS="mine.py", PNACL_DEPTH=2, PNACL_DEPHT=2, PNACL_ROOT="/opt")
        env.Replace(PNACL_FLAGS="-g", PNACL_CCFLAGS="$PNACL_FLAGS")
        env.PNaClLink("app", env.PNaClSimplify("a.ll"), PNACL_EXPORT="add", PNACL_LIBS=["m"])
        env["PNaCl_INTBITS"] = 64
        """,
    )
    lines = project.scons("-n").stderr.splitlines()
    said = {line.split()[2]: line.split()[-1] for line in lines if "warning" in line}
    assert said == {
        "PNACL_DEPHT": "PNACL_DEPTH?",
        "PNACL_EXPORT": "PNACL_EXPORTS?",
        "PNACL_LIBS": "LIBS?",
        "PNaCl_INTBITS": "PNACL_INT_BITS?",
    }


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_gcc_is_refused_with_advice(project):
    project.write("c.c", "")
    project.sconstruct(ENV, "env.LLVMIR('c.c', PNACL_CC='gcc')")
    assert "write PNACL_CC='clang'" in project.scons(status=2).stderr
