"""Random types and values. A type is a scalar's name or a Composite; a value is a tuple."""

from typing import NamedTuple

from integer_model import pick, signed

SCALARS = ["i1", "i7", "i8", "i16", "i24", "i32", "i33", "i64", "i128", "float", "double", "ptr"]


class Composite(NamedTuple):
    kind: str  # struct, packed, array or vector
    members: tuple
    element: object = None

    def __str__(self):
        if self.element:
            return self.enclose([f"{len(self.members)} x {self.element}"])
        return self.enclose(map(str, self.members))

    def enclose(self, items):
        forms = {"struct": "{{{}}}", "packed": "<{{{}}}>", "array": "[{}]", "vector": "<{}>"}
        return forms[self.kind].format(", ".join(items))


def vector(count, lane):
    return Composite("vector", (lane,) * count, lane)


def random_aggregate(random, depth=3):
    def member():
        if depth > 1 and random.random() < 0.4:
            return random_aggregate(random, depth - 1)
        if random.random() < 0.1:
            return vector(random.randint(1, 4), random.choice(["i8", "i32", "i64", "float"]))
        return random.choice(SCALARS)

    kind, count = random.choice(["struct", "struct", "packed", "array"]), random.randrange(9) % 5
    if kind == "array":
        element = member()
        return Composite(kind, (element,) * count, element)
    return Composite(kind, tuple(member() for _ in range(count)))


def width(scalar):
    return {"float": 32, "double": 64, "ptr": 32}.get(scalar) or int(scalar[1:])


def random_value(random, type):
    if isinstance(type, Composite):
        return tuple(random_value(random, member) for member in type.members)
    if type in ("float", "double"):
        return random.randint(-4000, 4000) / 8
    return pick(random, width(type))


def literal(type, value):
    if isinstance(type, Composite):
        pairs = zip(type.members, value, strict=True)
        return type.enclose(f"{member} {literal(member, part)}" for member, part in pairs)
    if type == "ptr":
        return f"inttoptr (i32 {signed(value, 32)} to ptr)"
    return str(value if isinstance(value, float) else signed(value, width(type)))


def paths(type):
    """Each member at any depth, with the indices that lead to it."""
    if isinstance(type, Composite) and type.kind != "vector":
        for index, member in enumerate(type.members):
            yield (index,), member
            yield from (((index, *rest), inner) for rest, inner in paths(member))
