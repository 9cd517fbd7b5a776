"""Comdats, constructors' keys, sections, distances between symbols, and long tables."""

import pytest
from linking import c, functions, ir, run, status, zig

from pnacl_build import check, simplify
from pnacl_build.link.linker import link
from pnacl_build.support.errors import PNaClError

both_ways = pytest.mark.parametrize("libc", [False, True])
RETURNS_N = "extern int n; int main(void) { return n; }"
COUNTS = """
    $group = comdat any
    @n = {linkage} global i32 0, comdat($group)
    @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}]
        [{{ i32, ptr, ptr }} {{ i32 65535, ptr @count, ptr {key} }}]
    define internal void @count() {member} {{
      %old = load i32, ptr @n
      %new = add i32 %old, 1
      store i32 %new, ptr @n
      ret void
    }}"""


@pytest.mark.parametrize("linkage", ["", "linkonce_odr"])
@pytest.mark.parametrize(
    ("key", "member", "runs"),
    [("@n", "", 1), ("@n", "comdat($group)", 1), ("null", "comdat($group)", 1), ("null", "", 3)],
)
def test_a_constructor_goes_with_its_key_or_its_comdat(linkage, key, member, runs):
    module = ir(COUNTS.format(linkage=linkage, key=key, member=member))
    assert status(module, module, module, c(RETURNS_N)) == runs


def test_a_comdat_is_kept_whole():
    def copy(value, order):
        members = [f"@{name} = {how} global i32 {value}, comdat($g)\n" for name, how in order]
        return ir("$g = comdat any\n" + "".join(members))

    user = c("extern int a, b; int main(void) { return 10 * a + b; }")
    first, second = copy(1, [("a", "weak"), ("b", "")]), copy(2, [("a", ""), ("b", "weak")])
    assert status(user, first, second) == 11


def test_a_comdat_that_must_not_differ_is_refused_if_it_does():
    copies = [
        ir(f"$n = comdat largest\n@n = global {t} 0, comdat", f"{t}.ll") for t in ("i32", "i64")
    ]
    with pytest.raises(PNaClError, match=r"one size in i32\.ll and another in i64\.ll"):
        link([c(RETURNS_N), *copies])


WALKS = """
    {weak} extern const int __start_table[], __stop_table[];
    int main(void) {{
        int digits = 0;
        for (const int *p = __start_table; p < __stop_table; p++) digits = 4 * digits + *p;
        return digits;
    }}"""


def entry(name, value, storage="static"):
    return f'__attribute__((used, section("table"))) {storage} int {name} = {value};'


@both_ways
@pytest.mark.parametrize("weak", ["", "__attribute__((weak))"])
def test_a_section_lies_between_its_bounds_in_link_order(weak, libc):
    changes = "__attribute__((constructor)) static void set(void) { *(volatile int *)&b = 2; }"
    modules = [
        c(entry("a", 1) + entry("b", 0, "") + changes),
        c(entry("a", 3) + entry("b", 0, "__attribute__((weak))")),
    ]
    assert status(c(WALKS.format(weak=weak)), *modules, libc=libc) == (1 * 4 + 2) * 4 + 3


def test_the_weak_bounds_of_an_empty_section_are_null_unless_a_module_cannot_say():
    name, module = c(WALKS.format(weak="__attribute__((weak))"))
    assert status((name, module)) == 0
    with pytest.raises(PNaClError, match=r"a\.c: .*_table is used, and this module, of version 1"):
        link([(name, module.replace(b"version 2", b"version 1"))])


DISTANCES = """
    @elsewhere = external global [2 x i32]
    declare i32 @f()
    @record = constant { i32, i32, i32 } {
      i32 trunc (i64 sub (i64 ptrtoint (ptr @f to i64), i64 ptrtoint (ptr @record to i64)) to i32),
      i32 add (i32 sub (i32 ptrtoint (ptr @elsewhere to i32),
                        i32 ptrtoint (ptr getelementptr (i8, ptr @record, i32 4) to i32)), i32 4),
      i32 sub (i32 ptrtoint (ptr @record to i32), i32 ptrtoint (ptr @elsewhere to i32)) }"""
FOLLOWS = """
    extern const int record[]; int elsewhere[2] = {0, 30}, early;
    int f(void) { return 7; }
    int follow(void) {
        const volatile int *word = record;
        return ((int (*)(void))((long)record + word[0]))() + *(int *)((long)(record + 1) + word[1])
            + 5 * ((long)elsewhere + word[2] == (long)record);
    }
    __attribute__((constructor)) static void first(void) { early = follow(); }
    int main(void) { return early + follow(); }"""


@both_ways
def test_data_holds_distances_before_any_code_runs(libc):
    assert status(ir(DISTANCES), c(FOLLOWS), libc=libc) == 84


def test_distances_are_worked_out_once_whichever_export_is_called():
    modules = [ir(DISTANCES), c(FOLLOWS.replace("main", "other"))]
    call = functions(link(modules, exports=["follow", "other"]))
    assert [call("follow"), call("other"), call("follow")] == [42, 84, 42]
    with pytest.raises(PNaClError, match="export a function too"):
        link([ir(DISTANCES)], exports=["record"])


def table(count):
    """Its rows point at each other, and each row's function reads it."""
    code = [f"static int f{n}(void) {{ return rows[{n}].next - rows; }}" for n in range(count)]
    rows = ", ".join(f"{{f{n}, rows + {(n + 1) % count}}}" for n in range(count))
    return f"""
        extern struct row {{ int (*run)(void); struct row *next; }} rows[];
        {"".join(code)} struct row rows[] = {{{rows}}};
        int main(void) {{ return rows[40].next->next->run(); }}"""


def test_a_long_table_costs_in_proportion_to_its_length():
    sizes = []
    for count in (150, 450):
        module = c(table(count))
        program = link([module])
        assert check(module[1]) == [] and run(program)[0] == 43
        assert simplify(module[1]).encode() == module[1]
        sizes.append(len(module[1]) + len(program))
    assert sizes[1] < 3.3 * sizes[0]


def test_a_long_table_that_is_used_seldom_needs_no_help():
    names = ", ".join(['"x"'] * 300)
    source = f"const char *names[] = {{{names}}}; int main(int n, char **v) {{ return *names[n]; }}"
    module = simplify(zig("a.c", source, "-O1", "-S", "-emit-llvm"))
    assert ".address" not in module and "[0 x i8]" not in module
    assert status(("a.c", module.encode())) == ord("x")


def rows(count, member):
    """Each has an address in it, and a variable that points at it."""
    table = ", ".join(["ptr @x"] * count)
    return f"@x = global i32 9\n@table = global [{count} x ptr] [{table}]\n" + "".join(
        f"@row{n} = {member.format(n)}\n@to{n} = global ptr @row{n}\n" for n in range(count)
    )


@pytest.mark.parametrize(
    "member",
    ['global ptr @x, section "s"', "weak alias ptr, getelementptr (ptr, ptr @table, i32 {})"],
)
def test_places_in_a_long_table_cost_in_proportion_too(member):
    user = c("extern int **to7; extern char __start_s[] __attribute__((weak)); char *volatile p;"
             "int main(void) { p = __start_s; return **to7; }")  # fmt: skip
    programs = [
        link([user, ir(rows(count, member))], exports=[f"to{n}" for n in range(count)])
        for count in (300, 900)
    ]
    assert len(programs[1]) < 3.3 * len(programs[0])
    assert run(programs[0])[0] == 9


@pytest.mark.parametrize(("kind", "expected"), [("bss", 2), ("data", 3), ("rodata", 5)])
def test_a_pragma_puts_each_kind_of_variable_in_its_section(kind, expected):
    source = f"""#pragma clang section {kind}="table"
        int zeros[2], numbers[3] = {{1}}; const int constants[5]; _Thread_local int own;"""
    counts = "extern int __start_table[], __stop_table[];"
    counts += "int main(void) { return __stop_table - __start_table; }"
    assert status(c(counts), c(source)) == expected


def test_a_kept_thread_local_is_not_named_once_it_has_moved():
    program = link([c("__attribute__((used)) _Thread_local int t; int main(void) { return 4; }")])
    assert check(program, program=True) == [] and run(program)[0] == 4
