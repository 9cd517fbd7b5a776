"""Walks the structured form of a function."""


def statements(body, depth=0):
    for statement in body:
        yield statement, depth
        inner = [getattr(statement, name, ()) for name in ("body", "then", "otherwise", "default")]
        for each in (*inner, *(case.body for case in getattr(statement, "cases", ()))):
            yield from statements(each, depth + 1)
