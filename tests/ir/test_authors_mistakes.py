"""An author's mistake fails the build, and the message names the pass and what is wrong."""

import pytest

from pnacl_build import (
    DOUBLE,
    I8,
    I32,
    I64,
    PTR,
    FunctionPass,
    PNaClError,
    constant,
    constant_array,
    hookimpl,
    rewrite,
    simplify,
)

CODE = """define i32 @f(ptr %p, i32 %n, double %d) {
  %x = load i32, ptr %p
  ret i32 %x
}"""


def lowered_with(rules):
    class Plugin:
        @hookimpl
        def pnacl_passes(self):
            yield FunctionPass(name="oops", purpose="a mistake", run=lambda f: rewrite(f, rules))

    return simplify(CODE, plugins=[Plugin()])


@pytest.mark.parametrize(
    ("key", "said"), [("laod", "try 'load'"), ("llvm.ctpop.i32", "try 'llvm.ctpop'")]
)
def test_a_rule_for_no_opcode(key, said):
    with pytest.raises(PNaClError, match=f"'oops'.*is not an opcode.*{said}"):
        lowered_with({key: lambda b, found: None})


MISTAKES = {
    "address of `store`.* must be a pointer, not i32": lambda b, p, n, d: b.store(p, n),
    "value of `store` must be a Value, not 5": lambda b, p, n, d: b.store(5, p),
    "first argument of `load` must be a Type": lambda b, p, n, d: b.load(p, I32),
    "address of `load` must be a pointer": lambda b, p, n, d: b.load(I32, n),
    "alignment must be a power of two": lambda b, p, n, d: b.load(I32, p, 3),
    "`and` must be an integer, not ptr": lambda b, p, n, d: b.and_(p, 255),
    "`add` must be of type i32, not i64": lambda b, p, n, d: b.add(n, constant(I64, 0)),
    "`fadd` must be a float": lambda b, p, n, d: b.binary("fadd", n, n),
    "'plus' is not an arithmetic opcode": lambda b, p, n, d: b.binary("plus", n, n),
    "'lt' is not a predicate": lambda b, p, n, d: b.icmp("lt", n, n),
    "number 4 cannot be a constant of type ptr": lambda b, p, n, d: b.icmp("eq", p, 4),
    "`fcmp` must be of type double": lambda b, p, n, d: b.fcmp("oeq", d, n),
    "condition of `select` must be of type i1": lambda b, p, n, d: b.select(n, n, 0),
    "condition of a branch must be of type i1": lambda b, p, n, d: b.if_else(n, list, list),
    "`zext` cannot make i8 from i32": lambda b, p, n, d: b.cast("zext", n, I8),
    "`bitcast` cannot make double from i32": lambda b, p, n, d: b.cast("bitcast", n, DOUBLE),
    "`resize` must be an integer": lambda b, p, n, d: b.resize(p, I32),
    "address of `offset` must be a pointer": lambda b, p, n, d: b.offset(n, p),
    "i32 has no member 0": lambda b, p, n, d: b.extract(n, 0),
    "needs a `signature`": lambda b, p, n, d: b.call(p, n),
    "argument 1 must be of type ptr": lambda b, p, n, d: b.call(b.declare("g", I32, [PTR]), d),
    "argument 1 must be a Value": lambda b, p, n, d: b.call_external("g", I32, 7),
    "initialiser must be a constant": lambda b, p, n, d: b.variable("v", n),
    "'static' is not a linkage": lambda b, p, n, d: b.variable("v", constant(I8, 0), "static"),
    "@v is there already, with 1 of 8 bytes": lambda b, p, n, d: [
        b.variable("v", constant(type, 0)) for type in (I8, I64)
    ],
    "@g is a function": lambda b, p, n, d: [
        b.declare("g", I32, []),
        b.variable("g", constant(I8, 0)),
    ],
    "array must be a constant": lambda b, p, n, d: constant_array([n]),
    "`br` needs blocks": lambda b, p, n, d: b.jump(n),
    "'laod' is not an opcode": lambda b, p, n, d: b.emit("laod", I32, [p]),
    "`load` has no `call`": lambda b, p, n, d: b.origin.call,
    "must return a Value or None": lambda b, p, n, d: 0,
    "left without a branch": lambda b, p, n, d: b.new_block() and None,
}


@pytest.mark.parametrize("said", MISTAKES)
def test_a_mistake_in_a_rule(said):
    with pytest.raises(PNaClError, match=f"'oops'.*{said}"):
        lowered_with({"load": lambda b, found: MISTAKES[said](b, *b.function.parameters)})
