"""A plugin that makes every function add one to a global counter when it is called."""

from pnacl_build import I32, Function, FunctionPass, Option, Settings, at_entry, constant, hookimpl


@hookimpl
def pnacl_options() -> list[Option]:
    return [Option(name="call_counter", default="call_count", help="the variable that counts")]


@hookimpl
def pnacl_passes(settings: Settings) -> list[FunctionPass]:
    def count(function: Function) -> None:
        if function.symbol.name.startswith("pnacl."):
            return  # a helper that lowering added, not a function of the program
        with at_entry(function) as b:
            # Weak, so that all modules share one, and the program's own definition wins.
            counter = b.variable(settings["call_counter"], constant(I32, 0), linkage="weak")
            b.store(b.add(b.load(I32, counter), 1), counter)

    return [FunctionPass(name="count-calls", purpose="count calls in a global", run=count)]
