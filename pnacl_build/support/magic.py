"""How the files that are not IR begin."""

MACHINE_CODE = {
    b"\x7fELF": "an object file",
    b"\0asm": "a WebAssembly object",
    b"\xcf\xfa\xed\xfe": "an object file",
}
