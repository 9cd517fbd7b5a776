"""Quoting agrees with a reading of LLVM's rules that goes byte by byte."""

import re
from random import Random

from pnacl_build.ir.text import plain, quote, readable, readable_literal, unquote


def test_any_spelling_of_a_string_is_read_as_llvm_reads_it():
    random = Random(0)
    for _ in range(3000):
        body = "".join(random.choices("\\\\\\=5cC0z_ \n\r\xff", k=random.randrange(9)))
        expected = re.sub(
            r"\\(\\|[0-9a-fA-F]{2})", lambda m: chr(int(m[1], 16)) if m[1][1:] else "\\", body
        ).encode("latin-1")
        assert unquote(f'"{body}"') == expected


def test_every_byte_survives_quoting():
    data = bytes(range(256)) + b"\\20\\\\"
    literal = quote(data)
    assert plain(literal) == literal
    assert "".join(readable_literal(data)) == readable(literal)
    assert unquote(literal) == unquote(readable(literal)) == data


def test_a_long_literal_is_shown_as_a_short_one_is():
    data = bytes(range(256))
    short, long = (readable(f'@"a\\20b" = c{quote(data * n)}, align 1') for n in (1, 50))
    body = readable(quote(data))[1:-1]
    assert long == short.replace(body, body * 50) != short
