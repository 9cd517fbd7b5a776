"""Seeded fuzzing: each input is lowered to valid, stable IR, or refused with a message.

PNACL_FUZZ_SEEDS=FIRST:END runs other seeds, or more of them.
"""

import os
import re
import shutil
import subprocess
from random import Random

import pytest
from composite_model import random_value
from places import DATA
from random_programs import Program

from pnacl_build import PNaClError, check, simplify
from pnacl_build.testing import Snippet

SEEDS = range(*map(int, os.environ.get("PNACL_FUZZ_SEEDS", "0:4").split(":")))
SAMPLES = [
    path.read_text(encoding="utf-8")
    for folder in ("cases", "shapes")
    for path in sorted((DATA / folder).glob("*.ll"))
]
NAMES = ["llvm-stress", *(f"llvm-stress-{version}" for version in range(22, 13, -1))]
STRESS = next(filter(None, map(shutil.which, NAMES)), None)
GOALS = [{"profile": p, "int_bits": bits} for p in ("stable", "scalar") for bits in (32, 64)]

TYPES = ["i1", "i2", "i8", "i17", "i32", "i33", "i64", "i65", "i128", "i200", "ptr", "{}", "{i8}"]
TYPES += ["half", "bfloat", "float", "double", "fp128", "x86_fp80", "<3 x i1>", "<2 x i64>"]
TYPES += ["<vscale x 2 x i64>", "[70 x i8]", "ptr addrspace(1)"]
# A word can take the place of any other in its row.
SYNONYMS = [
    row.split(",")
    for row in (
        "add,sub,mul,udiv,sdiv,urem,srem,shl,lshr,ashr,and,or,xor",
        "eq,ne,ult,ule,ugt,uge,slt,sle,sgt,sge",
        "zext,sext",
        "load,load volatile,load atomic",
        "store,store volatile",
        "call,tail call,musttail call,call fastcc",
        "define,define internal,define weak,define available_externally",
        "global,constant,thread_local global,weak global,private global",
    )
]


def mutated(random, text):
    def replace_one(pattern, new):
        if not (places := list(re.finditer(pattern, text))):
            return text
        place = random.choice(places)
        return text[: place.start()] + new + text[place.end() :]

    kind, lines = random.randrange(10), text.split("\n")
    if kind < 3:
        old = random.choice(re.findall(r"\b(?:i\d+|float|double|ptr)\b", text) or ["i8"])
        return re.sub(rf"(?<!\.)\b{old}\b", random.choice(TYPES), text)
    if kind < 5:
        row = random.choice(SYNONYMS)
        return replace_one(rf"\b(?:{'|'.join(row)})(?= )", random.choice(row))
    if kind < 8:
        others = random.choice([re.findall(r"[%@][\w.]+", text), ["-1", "64", "zeroinitializer"]])
        new = random.choice([random.choice(others or ["0"]), "undef", "poison"])
        return replace_one(r"(?<=[\w}>\],] )(?:[%@][\w.]+|-?\d+)(?=[,)\n])", new)
    if kind == 8:
        moved = lines.pop(random.randrange(len(lines)))
        lines.insert(random.randint(0, len(lines)), random.choice(["", moved]))
        return "\n".join(lines)
    return replace_one(r"\S", random.choice(["", *'";{}[]<>()%@!\\\n\r\té9']))


def is_lowered(text, goal):
    """False if it is refused. Fails the test on any other outcome than these two."""
    try:
        lowered = simplify(text, **goal)
    except PNaClError as error:
        assert not re.search("lowering left|raised|still in use", error.message), f"{goal}\n{text}"
        return False
    if goal["profile"] == "stable":
        assert check(lowered) == [], text
    return True


@pytest.mark.parametrize("seed", SEEDS)
def test_mutations(seed):
    random, lowered = Random(seed), 0
    for _ in range(400):
        text = random.choice(SAMPLES)
        for _ in range(random.randint(1, 3)):
            text = mutated(random, text)
        lowered += is_lowered(text, random.choice(GOALS))
    assert 40 < lowered < 360  # or else the passes, or the refusals, are hardly reached


@pytest.mark.skipif(not STRESS, reason="needs llvm-stress")
@pytest.mark.parametrize("seed", SEEDS)
def test_llvm_stress(seed):
    for number in range(20 * seed, 20 * seed + 20):
        types = ["i1,i24,i33,i128", "i7,i65,half,fp128"][number // 4 % 2]
        command = [STRESS, f"-seed={number}", "-size=150", f"-types={types}"]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert is_lowered(text, GOALS[number % 4]), command


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_give_what_they_gave_unlowered(seed, goal):
    random = Random(f"{seed} {goal}")
    programs = [Program(random, f"f{number}") for number in range(8)]
    snippet = Snippet("".join(program.text for program in programs), **goal)
    for program in programs:
        for _ in range(4):
            arguments = [random_value(random, type) for type in program.parameters]
            snippet.compare(program.name, bytearray(program.output_size), *arguments)
