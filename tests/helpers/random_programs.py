"""Random functions without undefined behaviour, that mix integers, vectors, floats and structs."""

from composite_model import Composite, literal, random_value, vector, width

LANES = ["i8", "i16", "i24", "i32", "i48", "i64", "i96", "i128"]
REALS = {32: "float", 64: "double"}
ROOM = 64  # bytes for each value


def lane_of(type):
    return type.element if isinstance(type, Composite) else type


def count_of(type):
    return len(type.members) if isinstance(type, Composite) else 1


def with_lane(type, lane):
    return vector(count_of(type), lane) if isinstance(type, Composite) else lane


def size_of(type):
    return count_of(type) * width(lane_of(type))


TYPES = [*LANES, *(vector(count, lane) for count in (1, 2, 3, 4) for lane in LANES[:6])]
# LLVM, which is the oracle, miscompiles a bitcast from <3 x i64> to this.
TYPES.remove(vector(4, "i48"))


class Program:
    """A loop, whose blocks are out of order, and which stores some of its values at `%out`."""

    def __init__(self, random, name):
        self.random, self.name = random, name
        self.parameters = [random.choice(TYPES) for _ in range(3)]
        self.values = [(f"%turn{n}", type) for n, type in enumerate(self.parameters)]
        self.lines = []
        steps = [self.compute, self.resize, self.regroup, self.regroup, self.choose]
        steps += [self.move_lane, self.pass_through, self.use_floats]
        for _ in range(25):
            self.values.append(random.choice(steps)(*random.choice(self.values[-3:])))
        first, self.lines = self.lines, []
        stored = [*random.sample(self.values, 8), self.values[-1]]
        for index, (ref, type) in enumerate(stored):
            place = self.define(f"getelementptr i8, ptr %out, i32 {ROOM * index}")
            self.lines.append(f"store {type} {ref}, ptr {place}, align 1")
        self.output_size = ROOM * len(stored)
        listed = "".join(f", {type} %in{n}" for n, type in enumerate(self.parameters))
        phis = [
            f"%turn{n} = phi {type} [ %in{n}, %entry ], [ {self.operand(type)}, %latch ]"
            for n, type in enumerate(self.parameters)
        ]
        self.text = "\n".join([
            f"define void @{name}(ptr %out{listed}) {{",
            "entry:", f"%slot = alloca [{ROOM} x i8], align {ROOM}", "br label %loop",
            "latch:", *self.lines, "br i1 %again, label %loop, label %done",
            "loop:", "%again = phi i1 [ true, %entry ], [ false, %latch ]", *phis,
            *first, "br label %latch",
            "done:", "ret void", "}\n",
        ])  # fmt: skip

    def define(self, code):
        ref = f"%v{len(self.values)}.{len(self.lines)}"
        self.lines.append(f"{ref} = {code}")
        return ref

    def operand(self, type):
        constant = literal(type, random_value(self.random, type))
        return self.random.choice([constant, *(ref for ref, t in self.values if t == type)])

    def splat(self, type, number):
        return f"splat ({type.element} {number})" if isinstance(type, Composite) else number

    def compute(self, x, type):
        op = self.random.choice(["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr"])
        y = self.operand(type)
        if "sh" in op:
            bits = width(lane_of(type))
            masked = self.define(f"and {type} {y}, {self.splat(type, bits - 1)}")
            y = self.random.choice([masked, self.splat(type, self.random.randrange(bits))])
        return self.define(f"{op} {type} {x}, {y}"), type

    def resize(self, x, type):
        new = self.random.choice([t for t in TYPES if t != type == with_lane(t, lane_of(type))])
        op = "trunc" if size_of(new) < size_of(type) else self.random.choice(["zext", "sext"])
        return self.define(f"{op} {type} {x} to {new}"), new

    def regroup(self, x, type):
        size = size_of(type)
        if size in REALS and self.random.random() < 0.5:
            real = self.random.choice([vector(size // 32, "float"), REALS[size]])
            x, type = self.define(f"bitcast {type} {x} to {real}"), real
        new = self.random.choice([t for t in TYPES if size_of(t) == size])
        return self.define(f"bitcast {type} {x} to {new}"), new

    def choose(self, x, type):
        order = self.random.choice(["eq", "ne", "ult", "uge", "slt", "sle", "sgt"])
        condition = self.define(f"icmp {order} {type} {x}, {self.operand(type)}")
        choice = f"{with_lane(type, 'i1')} {condition}, {type} {x}, {type} {self.operand(type)}"
        return self.define(f"select {choice}"), type

    def move_lane(self, x, type):
        if isinstance(type, Composite):
            index = self.random.randrange(count_of(type))
            return self.define(f"extractelement {type} {x}, i32 {index}"), type.element
        new = self.random.choice([t for t in TYPES if lane_of(t) == type])
        if new == type:
            return self.define(f"freeze {type} {x}"), type
        index = self.random.randrange(count_of(new))
        return self.define(f"insertelement {new} {self.operand(new)}, {type} {x}, i32 {index}"), new

    def pass_through(self, x, type):
        pair, how = f"{{{type}, i1}}", self.random.choice(["", "volatile"])
        whole = self.define(f"insertvalue {pair} zeroinitializer, {type} {x}, 0")
        if self.random.random() < 0.5:
            self.lines.append(f"store {how} {pair} {whole}, ptr %slot, align 4")
            whole = self.define(f"load {how} {pair}, ptr %slot, align 2")
        return self.define(f"extractvalue {pair} {whole}, 0"), type

    def use_floats(self, x, type):
        if width(lane_of(type)) > 64:  # the conversions have tests of their own
            return self.compute(x, type)
        real = with_lane(type, self.random.choice(["float", "double"]))
        y = self.define(f"{self.random.choice('su')}itofp {type} {x} to {real}")
        y = self.define(f"{self.random.choice(['fneg', 'freeze'])} {real} {y}")
        return self.define(f"call {type} @llvm.fptosi.sat({real} {y})"), type
