"""Integers of every width, lowered and run, against Python's own."""

import itertools
import re
from random import Random

import pytest
from integer_model import edges, operations, pick, signed

from pnacl_build.frontend import llvm
from pnacl_build.testing import Snippet, Trap

WIDTHS = [1, 7, 16, 24, 32, 33, 64, 65, 128, 256]
ALL_WIDTHS = [*WIDTHS, 2, 8, 9, 31, 40, 48, 56, 63, 96, 127]


def definition(operation, bits):
    """Every operation is a function of three operands, so that all share few signatures."""
    return (
        f'define {operation.result} @"{operation.name}"(i{bits} %x, i{bits} %y, i{bits} %z) {{\n'
        f"  %r = {operation.code.format('%x', '%y', '%z')}\n"
        f"  ret {operation.result} %r\n}}\n"
    )


def operand_lists(random, bits, count):
    corners = sorted({0, 1, (1 << bits) - 1, 1 << bits - 1, (1 << bits - 1) - 1, bits - 1})
    pairs = [(x, y, pick(random, bits)) for x, y in itertools.product(corners, repeat=2)]
    return pairs + [tuple(pick(random, bits) for _ in range(3)) for _ in range(count)]


@pytest.mark.parametrize("bits", WIDTHS)
def test_every_operation(bits, goal):
    chosen = operations(bits)
    if goal["profile"] == "scalar" and bits in (1, 16, 32, goal["int_bits"]):
        chosen = [each for each in chosen if "overflow" in each.name]  # it keeps the others
    snippet = Snippet("".join(definition(each, bits) for each in chosen), **goal)
    random = Random(f"{bits} {goal}")
    for operation in chosen:
        for operands in operand_lists(random, bits, 60):
            expected = operation.meaning(*operands[: operation.arity])
            if expected is not None:
                assert snippet.run(operation.name, *operands) == expected, (operation, operands)


@pytest.mark.parametrize("bits", [64, 128])
def test_division_whose_first_guess_is_too_large(bits, int_bits):
    chosen = [each for each in operations(bits) if each.name in ("udiv", "srem")]
    snippet = Snippet("".join(definition(each, bits) for each in chosen), int_bits=int_bits)
    random = Random(bits)
    for operation, _ in itertools.product(chosen, range(1500)):
        y = pick(random, random.randint(1, bits)) or 1
        x = (pick(random, bits) // y * y + random.choice([-1, 0, y - 1])) % (1 << bits)
        if (expected := operation.meaning(x, y)) is not None:
            assert snippet.run(operation.name, x, y, 0) == expected, (x, y)


@pytest.mark.parametrize("bits", [40, 64, 128])
def test_division_by_constants(bits, goal):
    divisions = [each for each in operations(bits) if each.name[1:] in ("div", "rem")]
    divisors = [1, 8, 10, -10, 65535, 65536, 65537, (1 << 32) - 1, (1 << 32) + 1]
    cases = {
        each._replace(name=f"{each.name} {y}", code=each.code.replace("{1}", str(y))): y
        for each, y in itertools.product(divisions, divisors)
    }
    snippet, random = Snippet("".join(definition(c, bits) for c in cases), **goal), Random(bits)
    for case, y in cases.items():
        for x in edges(bits) + [pick(random, bits) for _ in range(20)]:
            assert snippet.run(case.name, x, 0, 0) == case.meaning(x, y % (1 << bits)), (case, x)


def test_division_by_zero_traps(goal):
    cases = list(itertools.product(["udiv", "sdiv", "urem", "srem"], [7, 33, 128], ["%y", "0"]))
    source = "".join(
        f'define i{bits} @"{op} {bits} {y}"(i{bits} %x, i{bits} %y) {{\n'
        f"  %r = {op} i{bits} %x, {y}\n  ret i{bits} %r\n}}\n"
        for op, bits, y in cases
    )
    snippet = Snippet(source, **goal)
    for (op, bits, y), x in itertools.product(cases, [0, 5, -1]):
        with pytest.raises(Trap, match="unreachable"):
            snippet.run(f"{op} {bits} {y}", x, 0)


def random_program(random, name, length):
    """A chain of operations, casts and constants: its text, its inputs and all its values."""
    widths = random.sample([w for w in ALL_WIDTHS if w <= 96], 3)
    inputs = [pick(random, bits) for bits in widths]
    values = [(f"%in{n}", widths[n], number) for n, number in enumerate(inputs)]
    parameters, lines = ", ".join(f"i{bits} {ref}" for ref, bits, _ in values), []

    def define(code, bits, number):
        values.append((f"%v{len(lines)}", bits, number % (1 << bits)))
        lines.append(f"{values[-1][0]} = {code}")
        return values[-1][0], values[-1][2]

    def operand(bits):
        if random.random() < 0.35:
            number = pick(random, bits)
            return str(signed(number, bits)), number
        ref, width, number = random.choice(values[-6:] + values[:3])
        if width == bits:
            return ref, number
        cast = "trunc" if width > bits else random.choice(["zext", "sext"])
        number = signed(number, width) if cast == "sext" else number
        return define(f"{cast} i{width} {ref} to i{bits}", bits, number)

    while len(lines) < length:
        bits = random.choice(widths)
        operation = random.choice([each for each in operations(bits) if ".fix" not in each.name])
        refs, numbers = zip(*(operand(bits) for _ in range(operation.arity)), strict=True)
        result, code = operation.meaning(*numbers), operation.code.format(*refs)
        if isinstance(result, tuple):
            pair = f"%pair{len(lines)}"
            lines.append(f"{pair} = {code}")
            for index, width in enumerate([bits, 1]):
                define(f"extractvalue {operation.result} {pair}, {index}", width, result[index])
        elif result is not None:
            define(code, int(operation.result[1:]), result)
    type, whole = f"{{{', '.join(f'i{bits}' for _, bits, _ in values)}}}", "poison"
    for index, (ref, bits, _) in enumerate(values):
        lines.append(f"%all{index} = insertvalue {type} {whole}, i{bits} {ref}, {index}")
        whole = f"%all{index}"
    text = "\n".join([f"define {type} @{name}({parameters}) {{", *lines, f"ret {type} {whole}\n}}"])
    return text, inputs, tuple(number for _, _, number in values)


def test_chains_with_constants_and_casts(goal):
    random = Random(str(goal))
    programs = {f"f{n}": random_program(random, f"f{n}", 30) for n in range(15)}
    snippet = Snippet("\n".join(text for text, _, _ in programs.values()), **goal)
    for name, (text, inputs, expected) in programs.items():
        assert snippet.run(name, *inputs) == expected, f"{inputs}\n{text}"


@pytest.mark.parametrize("bits", [32, 65])
def test_an_optimiser_finds_no_poison_in_shifts_and_counts(bits):
    """A shift by a whole word often gives the right answer when run, but not when folded."""
    pattern = re.compile("sh|ct[lt]z")
    chosen = [each for each in operations(bits) if pattern.search(each.name)]
    source = "".join(definition(each, bits) for each in chosen)
    amounts = sorted({0, 1, 31, 32, bits - 1, bits})
    count = 0
    for operation, x, n in itertools.product(chosen, [0, (1 << bits) - 3], amounts):
        if (expected := operation.meaning(*(x, n, n)[: operation.arity])) is not None:
            count += 1
            arguments = f"i{bits} {signed(x, bits)}, i{bits} {n}, i{bits} {n}"
            source += f"""define i1 @agrees{count}() {{
              %r = call i{bits} @"{operation.name}"({arguments}) alwaysinline
              %same = icmp eq i{bits} %r, {signed(expected, bits)}
              ret i1 %same
            }}\n"""
    binding = llvm.binding()
    binding.initialize_all_targets()
    machine = binding.Target.from_triple("wasm32").create_target_machine()
    builder = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
    lowered = Snippet(source, passes=["intrinsics", "integers"]).text
    with llvm.parse(re.sub(r"(define internal .*) \{", r"\1 alwaysinline {", lowered)) as module:
        builder.getModulePassManager().run(module, builder)
        bodies = re.findall(r"@agrees\d+\(.*\n(.*)", str(module))
    assert bodies == ["  ret i1 true"] * count


def test_casts_between_every_two_widths(goal):
    pairs = list(itertools.combinations([1, 7, 8, 24, 32, 33, 64, 65, 128, 200], 2))
    source = "".join(
        f"""define {{i{narrow}, i{wide}, i{wide}}} @from{wide}to{narrow}(i{wide} %x) {{
          %low = trunc i{wide} %x to i{narrow}
          %zero = zext i{narrow} %low to i{wide}
          %sign = sext i{narrow} %low to i{wide}
          %a = insertvalue {{i{narrow}, i{wide}, i{wide}}} poison, i{narrow} %low, 0
          %b = insertvalue {{i{narrow}, i{wide}, i{wide}}} %a, i{wide} %zero, 1
          %c = insertvalue {{i{narrow}, i{wide}, i{wide}}} %b, i{wide} %sign, 2
          ret {{i{narrow}, i{wide}, i{wide}}} %c
        }}\n"""
        for narrow, wide in pairs
    )
    snippet = Snippet(source, **goal)
    for narrow, wide in pairs:
        for x in edges(wide) + edges(narrow):
            low = x % (1 << narrow)
            expected = (low, low, signed(low, narrow) % (1 << wide))
            assert snippet.run(f"from{wide}to{narrow}", x) == expected


def for_each_width(template, widths=ALL_WIDTHS):
    return "".join(template.replace("iN", f"i{bits}") for bits in widths)


def test_memory_is_touched_in_exactly_the_values_own_bytes(goal):
    template = """
    define iN @exchange.iN(ptr %buffer, iN %new) {
      %p = getelementptr i8, ptr %buffer, i32 3
      %old = load iN, ptr %p, align 1
      store iN %new, ptr %p, align 1
      ret iN %old
    }
    define iN @last.iN(i32 %size) {
      %pages = call i32 @llvm.wasm.memory.size.i32(i32 0)
      %end = shl i32 %pages, 16
      %start = sub i32 %end, %size
      %p = inttoptr i32 %start to ptr
      %x = load iN, ptr %p, align 1
      ret iN %x
    }"""
    snippet, random = Snippet(for_each_width(template), **goal), Random(1)
    for bits in ALL_WIDTHS:
        size = (bits + 7) // 8
        for old, new in [(pick(random, bits), pick(random, bits)) for _ in range(10)]:
            buffer = bytearray(b"\xa5" * 3 + old.to_bytes(size, "little") + b"\xa5" * 9)
            assert snippet.run(f"exchange.i{bits}", buffer, new) == old
            assert buffer == b"\xa5" * 3 + new.to_bytes(size, "little") + b"\xa5" * 9
        assert snippet.run(f"last.i{bits}", size) == 0  # one byte more is out of bounds


def test_phis_that_swap_and_select(goal):
    template = """
    define iN @fibonacci.iN(iN %first, iN %second, i32 %steps, i1 %which) {
    entry:
      br label %loop
    done:
      %chosen = select i1 %which, iN %b, iN %a
      ret iN %chosen
    loop:
      %b = phi iN [ %second, %entry ], [ %sum, %loop ]
      %a = phi iN [ %b, %loop ], [ %first, %entry ]
      %n = phi i32 [ 0, %entry ], [ %next, %loop ]
      %sum = add iN %a, %b
      %next = add i32 %n, 1
      %more = icmp ult i32 %n, %steps
      br i1 %more, label %loop, label %done
    never:
      %self = mul iN %self, %a
      ret iN %self
    }"""
    snippet, random = Snippet(for_each_width(template, WIDTHS), **goal), Random(2)
    for bits, steps, which in itertools.product(WIDTHS, [0, 1, 50], [0, 1]):
        pair = start = pick(random, bits), pick(random, bits)
        for _ in range(steps):
            pair = pair[1], sum(pair) % (1 << bits)
        assert snippet.run(f"fibonacci.i{bits}", *start, steps, which) == pair[which]


def test_switch_with_shared_words_and_shared_targets(goal):
    random, source, tables = Random(3), "", {}
    for bits in WIDTHS:
        keys = random.sample(edges(bits), len(edges(bits)) // 2)
        table = tables[bits] = {key: random.choice(["one", "two", "join"]) for key in keys}
        cases = " ".join(f"i{bits} {signed(k, bits)}, label %{to}" for k, to in table.items())
        direct = ", [ 3, %entry ]" * (1 + [*table.values()].count("join"))
        source += f"""define i{bits + 2} @switch{bits}(i{bits} %x) {{
        entry:
          switch i{bits} %x, label %join [ {cases} ]
        one:
          br label %join
        two:
          br label %join
        join:
          %r = phi i{bits + 2} [ 1, %one ], [ 2, %two ]{direct}
          ret i{bits + 2} %r
        }}\n"""
    snippet = Snippet(source, **goal)
    for bits, table in tables.items():
        for x in edges(bits) + [pick(random, bits) for _ in range(30)]:
            assert snippet.run(f"switch{bits}", x) == {"one": 1, "two": 2}.get(table.get(x), 3)


def test_arguments_and_results_through_pointers_and_recursion(goal):
    template = """
    @pointer.iN = global ptr @count.iN
    define iN @count.iN(i8 signext %n, iN %x, double %unused, iN %step) {
      %done = icmp slt i8 %n, 0
      br i1 %done, label %stop, label %again
    stop:
      ret iN %x
    again:
      %f = load ptr, ptr @pointer.iN
      %fewer = sub i8 %n, 1
      %rest = tail call iN %f(i8 signext %fewer, iN %step, double 1.0, iN %x)
      %sum = sub iN %rest, %step
      ret iN %sum
    }"""

    def count(n, x, step):
        return x if n < 0 else count(n - 1, step, x) - step

    snippet, random = Snippet(for_each_width(template, WIDTHS), **goal), Random(4)
    for bits, n in itertools.product(WIDTHS, [-1, 0, 1, 6]):
        x, step = pick(random, bits), pick(random, bits)
        assert snippet.run(f"count.i{bits}", n, x, 0.0, step) == count(n, x, step) % (1 << bits)
