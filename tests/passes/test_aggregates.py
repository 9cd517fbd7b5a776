"""Struct and array registers, lowered and run, against the unlowered module."""

from random import Random

import pytest
from composite_model import literal, paths, random_aggregate, random_value

from pnacl_build.testing import Snippet


def random_function(random, name):
    """Moves members about between values of one type, in a loop, through memory and a call."""
    type = random_aggregate(random)
    members, lines = list(paths(type)), []
    values = ["%a", "%b", "%turn", "zeroinitializer", literal(type, random_value(random, type))]

    def define(code):
        lines.append(f"%v{len(lines)} = {code}")
        return f"%v{len(lines) - 1}"

    for _ in range(10):
        x, y, action = random.choice(values), values[-1], random.randrange(8)
        if action == 0:
            values.append(define(f"select i1 %which, {type} {x}, {type} {y}"))
        elif action == 1:
            values.append(define(f"freeze {type} {y}"))
        elif action == 2:
            values.append(define(f"call {type} @{name}.second({type} {x}, i8 1, {type} {y})"))
        elif action == 3:
            how = random.choice(["", "volatile"])
            lines.append(f"store {how} {type} {y}, ptr %memory, align {random.choice([1, 2, 16])}")
            values.append(define(f"load {how} {type}, ptr %memory, align 4"))
        elif members:
            source, member = random.choice(members)
            target = random.choice([path for path, other in members if other == member])
            part = define(f"extractvalue {type} {x}, {str(list(source))[1:-1]}")
            values.append(
                define(f"insertvalue {type} {y}, {member} {part}, {str(list(target))[1:-1]}")
            )
    body = "\n".join(lines)
    return type, f"""
    define internal {type} @{name}.second({type} %x, i8 %between, {type} %y) {{
      ret {type} %y
    }}
    define {type} @{name}({type} %a, {type} %b, i1 %which) {{
    entry:
      %memory = alloca {type}, align 16
      br label %loop
    loop:
      %again = phi i1 [ true, %entry ], [ false, %loop ]
      %turn = phi {type} [ %b, %entry ], [ {values[-1]}, %loop ]
      %before = phi {type} [ %turn, %loop ], [ %a, %entry ]
      {body}
      br i1 %again, label %loop, label %done
    done:
      %result = select i1 %which, {type} {values[-1]}, {type} %turn
      ret {type} %result
    }}"""  # fmt: skip


def test_random_nested_aggregates(goal):
    random = Random(str(goal))
    functions = {f"f{n}": random_function(random, f"f{n}") for n in range(25)}
    snippet = Snippet("".join(text for _, text in functions.values()), **goal)
    for name, (type, _) in functions.items():
        for which in (0, 1):
            snippet.compare(name, random_value(random, type), random_value(random, type), which)


def test_an_insertion_leaves_a_value_that_is_still_used_alone(goal):
    snippet = Snippet(
        """define {[2 x i8], <2 x i64>} @f(i8 %x, i64 %y) {
          %a = insertvalue [2 x i8] zeroinitializer, i8 %x, 0
          %b = insertvalue [2 x i8] %a, i8 %x, 1
          %u = insertelement <2 x i64> zeroinitializer, i64 %y, i32 0
          %v = insertelement <2 x i64> %u, i64 %y, i32 1
          %one = insertvalue {[2 x i8], <2 x i64>} poison, [2 x i8] %a, 0
          %both = insertvalue {[2 x i8], <2 x i64>} %one, <2 x i64> %u, 1
          ret {[2 x i8], <2 x i64>} %both
        }""",
        **goal,
    )
    assert snippet.run("f", 5, 6) == ((5, 0), (6, 0))


def test_a_store_leaves_padding_and_neighbours_alone(goal):
    snippet = Snippet(
        """%T = type {i8, i32, <{i8, i16}>, {}, [2 x {i16, i8}], i24}
        define void @put(ptr %p, %T %value) {
          store %T %value, ptr %p
          ret void
        }""",
        **goal,
    )
    memory = bytearray(b"\xee" * 28)
    snippet.run("put", memory, (1, 2, (3, 4), (), ((5, 6), (7, 8)), 9))
    assert memory.hex() == "01eeeeee02000000030400ee050006ee070008ee090000eeeeeeeeee"


BULK = """
%Inner = type [300 x i32]
%Big = type {i8, %Inner, i64, %Inner}

define void @overlapping(ptr %p) {
  %q = getelementptr i8, ptr %p, i32 8
  %all = load %Inner, ptr %p
  store %Inner %all, ptr %q
  ret void
}
define void @overwritten_between(ptr %p) {
  %q = getelementptr i8, ptr %p, i32 1200
  %all = load %Inner, ptr %p
  store i32 7, ptr %p
  store %Inner %all, ptr %q
  ret void
}
define void @swapped(ptr %p) {
  %q = getelementptr i8, ptr %p, i32 1200
  %x = load %Inner, ptr %p
  %y = load %Inner, ptr %q
  store %Inner %x, ptr %q
  store %Inner %y, ptr %p
  ret void
}
define void @stored_twice(ptr %p) {
  %q = getelementptr i8, ptr %p, i32 4
  %r = getelementptr i8, ptr %p, i32 1300
  %all = load %Inner, ptr %p
  store %Inner %all, ptr %q
  store %Inner %all, ptr %r
  ret void
}
define void @members(ptr %p) {
  %all = load %Big, ptr %p
  store %Inner zeroinitializer, ptr %p
  %second = extractvalue %Big %all, 3
  %word = extractvalue %Big %all, 1, 5
  store %Inner %second, ptr %p
  %last = extractvalue %Inner %second, 299
  %sum = add i32 %word, %last
  store i32 %sum, ptr %p
  ret void
}
define void @stored_in_a_loop(ptr %p) {
entry:
  %all = load %Inner, ptr %p
  br label %loop
loop:
  %at = phi i32 [ 4, %entry ], [ %next, %loop ]
  %q = getelementptr i8, ptr %p, i32 %at
  store %Inner %all, ptr %q
  %next = add i32 %at, 100
  %more = icmp ult i32 %next, 500
  br i1 %more, label %loop, label %done
done:
  ret void
}
"""


@pytest.mark.parametrize("profile", ["stable", "scalar"])
def test_large_aggregates_are_copied_as_they_were_when_loaded(profile):
    snippet = Snippet(BULK, profile=profile)
    assert snippet.text.count("\n") < 200
    for name in (
        *("overlapping", "overwritten_between", "swapped"),
        *("stored_twice", "members", "stored_in_a_loop"),
    ):
        snippet.compare(name, bytearray(Random(name).randbytes(2600)))
