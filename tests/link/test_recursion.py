"""A program's own library routine must not end in the operation that is lowered to a call of it."""

import pytest
from linking import c, ir, status

from pnacl_build.link.linker import link
from pnacl_build.support.errors import PNaClError

# The routine, its result and parameters, and a helper's body.
ROUTINES = {
    "sin": ("double", "double %x", "%y = call double @llvm.sin.f64(double %x)\nret double %y"),
    "__extendhfsf2": ("float", "half %x", "%y = fpext half %x to float\nret float %y"),
    "__addtf3": ("fp128", "fp128 %x, fp128 %z", "%y = fadd fp128 %x, %z\nret fp128 %y"),
    "__atomic_load": (
        "void",
        "i32 %size, ptr %from, ptr %to, i32 %order",
        """%is = icmp eq i32 %size, 8
        br i1 %is, label %wide, label %other
        wide:
          %y = load atomic i64, ptr %from seq_cst, align 8
          store i64 %y, ptr %to
          ret void
        other:
          ret void""",
    ),
}


@pytest.mark.parametrize("name", ROUTINES)
def test_a_routine_that_would_never_return_is_refused(name):
    result, parameters, body = ROUTINES[name]
    call, returned = ("", "void") if result == "void" else ("%r = ", f"{result} %r")
    routine = f"""declare {result} @helper({parameters})
        define {result} @{name}({parameters}) {{
          {call}call {result} @helper({parameters})
          ret {returned}
        }}"""
    helper = ir(f"define {result} @helper({parameters}) {{\n{body}\n}}")
    with pytest.raises(PNaClError, match=f"@{name} calls itself through @helper"):
        link([ir(routine), helper], exports=[name])
    link([ir(routine.replace(name, "mine")), helper], exports=["mine"])


def test_routines_may_call_each_other_for_some_arguments():
    flags = ("-O1", "-fno-builtin")
    sine = "double cos(double); double sin(double x) { return x > 1 ? cos(x - 1) : 4; }"
    cosine = "double sin(double); double cos(double x) { return 1 + sin(x); }"
    main = "double sin(double); int main(void) { return sin(4); }"
    assert status(*(c(each, flags=flags) for each in (main, sine, cosine))) == 7
