// What a closed program needs from its back end. Each compiled script starts with this text.
"use strict";
const PAGE = 65536, PAGES = 16384, STACK = 8 << 20;
// All of memory is reserved at once, so that `view` is a constant. Unused pages cost nothing.
const memory = new WebAssembly.Memory({ initial: PAGES }); // Node's WASI takes no other buffer
const view = new DataView(memory.buffer), bytes = new Uint8Array(memory.buffer);
let sp = 0, stackEnd = 0, pages = 0;

const { imul, clz32 } = Math;
const floats = new Float32Array(1), words = new Int32Array(floats.buffer);
const fromBits = (bits) => ((words[0] = bits), floats[0]);
const toBits = (x) => ((floats[0] = x), words[0]);
const doubleOf = (bits) => new Float64Array(BigUint64Array.of(bits).buffer)[0];

function allocate(size, align) {
  if (size + align > sp - stackEnd) throw new Error("stack overflow");
  return (sp = (sp - size) & -align);
}
const llvm_stacksave = () => sp;
const llvm_stackrestore = (saved) => (sp = saved);
const llvm_trap = () => { throw new Error("unreachable"); };
const llvm_memmove = (to, from, length) => bytes.copyWithin(to, from, from + length);
const llvm_memcpy = llvm_memmove;
const llvm_memset = (to, byte, length) => bytes.fill(byte, to, to + length);
const llvm_bswap_i16 = (x) => ((x << 8) | (x >> 8)) & 0xffff;
const llvm_bswap = (x) => (llvm_bswap_i16(x & 0xffff) << 16) | llvm_bswap_i16(x >>> 16);
const llvm_ctlz = (x) => clz32(x);
const llvm_cttz = (x) => (x ? 31 - clz32(x & -x) : 32);
const llvm_ctpop = (x) => (x ? 1 + llvm_ctpop(x & (x - 1)) : 0);
const llvm_fabs_f32 = (x) => x & 0x7fffffff;
const llvm_fabs_f64 = Math.abs;
const llvm_sqrt_f32 = (x) => toBits(Math.sqrt(fromBits(x)));
const llvm_sqrt_f64 = Math.sqrt;
const pnacl_target_wasm_memory_size = () => pages;
const pnacl_target_wasm_memory_grow = (_, n) => (n >>> 0 > PAGES - pages ? -1 : (pages += n) - n);

// Atomics, for one thread. A program linked with --single-threaded has none.
function atomics(type) {
  const load = (at) => view[`get${type}`](at, true);
  const store = (x, at) => view[`set${type}`](at, x, true);
  const update = (at, change, old = load(at)) => (store(change(old), at), old);
  const rmw = (op, at, y) => update(at, (x) => [x + y, x - y, x | y, x & y, x ^ y, y][op - 1]);
  const cmpxchg = (at, expected, y) => update(at, (x) => (x === expected ? y : x));
  return { load, store, rmw, cmpxchg };
}
const llvm_nacl_atomic_fence = () => {};
const llvm_nacl_atomic_fence_all = () => {};
const llvm_nacl_atomic_is_lock_free = () => 1;

// System calls are Node's own, with the files of the current directory.
process.removeAllListeners("warning"); // that WASI is experimental
const options = { args: process.argv.slice(1), preopens: { ".": "." }, returnOnExit: false };
const wasi = new (require("node:wasi").WASI)({ version: "preview1", ...options });
function system(name, signature) { // an i64 arrives as two words, and leaves as a BigInt
  const types = signature.split("(")[1].match(/\b(i32|i64|ptr)\b/g) ?? [];
  const next = (type, words, low = words.shift() >>> 0) =>
    type === "i64" ? (BigInt(words.shift()) << 32n) | BigInt(low) : low;
  return (...words) => wasi.wasiImport[name](...types.map((type) => next(type, words)));
}

function start(entry, base, end, data) {
  bytes.set(Buffer.from(data, "hex"), base);
  pages = Math.ceil((end + STACK) / PAGE); // the stack lies between the variables and the heap
  [sp, stackEnd] = [pages * PAGE, end];
  wasi.initialize({ exports: { memory } });
  try {
    process.exitCode = (entry() ?? 0) & 255;
  } catch (error) {
    console.error(`trap: ${error.message}`);
    process.exitCode = 134;
  }
}
