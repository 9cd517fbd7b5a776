// An example back end: compiles the JSON of a closed program to one script for Node.
//
//     pnacl-build dump --structure --image 1024 app.pnacl.ll | node to_js.js > app.js
//
// An i32 is a signed integer, and a narrower one is unsigned. A float is the i32 of its bits,
// because JavaScript would change those of a NaN. A double is a number.
"use strict";
const fs = require("node:fs");

const BITS = { i1: 1, i8: 8, i16: 16, i32: 32 };
const ACCESS = { i8: "Uint8", i16: "Uint16", i32: "Int32", float: "Int32", double: "Float64" };
const RELATIONS = { eq: "===", ne: "!==", lt: "<", le: "<=", gt: ">", ge: ">=" };

// An operand as a signed integer, an unsigned one and a real number; and a result from a number.
const signed = (x, by = 32 - BITS[x.type]) => (by ? `(${x} << ${by} >> ${by})` : x);
const unsigned = (x) => (x.type === "i32" ? `(${x} >>> 0)` : x);
const real = (x) => (x.type === "float" ? `fromBits(${x})` : x);
function result(type, code) {
  if (type in BITS) return `(${code}) ${type === "i32" ? "| 0" : `& ${2 ** BITS[type] - 1}`}`;
  return type === "float" ? `toBits(${code})` : code;
}

// These give a number, which `result` then wraps or rounds.
const ARITHMETIC = {
  add: (a, b) => `${a} + ${b}`,
  sub: (a, b) => `${a} - ${b}`,
  mul: (a, b) => `imul(${a}, ${b})`,
  udiv: (a, b) => `${unsigned(a)} / ${unsigned(b)}`,
  urem: (a, b) => `${unsigned(a)} % ${unsigned(b)}`,
  sdiv: (a, b) => `${signed(a)} / ${signed(b)}`,
  srem: (a, b) => `${signed(a)} % ${signed(b)}`,
  shl: (a, b) => `${a} << ${b}`,
  lshr: (a, b) => `${a} >>> ${b}`,
  ashr: (a, b) => `${signed(a)} >> ${b}`,
  fadd: (a, b) => `${real(a)} + ${real(b)}`,
  fsub: (a, b) => `${real(a)} - ${real(b)}`,
  fmul: (a, b) => `${real(a)} * ${real(b)}`,
  fdiv: (a, b) => `${real(a)} / ${real(b)}`,
  frem: (a, b) => `${real(a)} % ${real(b)}`,
  trunc: (a) => a,
  ...{ sext: (a) => signed(a), sitofp: (a) => signed(a), uitofp: unsigned },
  ...{ fpext: real, fptrunc: real, fptosi: real, fptoui: real },
};

function expression({ opcode, type, operands, predicate, align }) {
  if (opcode === "call") {
    const [callee, ...given] = operands;
    const code = callee.kind === "global" ? names.get(callee.name) : `table[${callee.name}]`;
    return `${code}(${given.map(value).join(", ")})`;
  }
  const [a, b, c] = operands.map(value);
  const relation = RELATIONS[predicate?.slice(-2)];
  switch (opcode) {
    case "copy": case "zext": case "bitcast": return a;
    case "and": return `${a} & ${b}`;
    case "or": return `${a} | ${b}`;
    case "xor": return `${a} ^ ${b}`;
    case "select": return `${a} ? ${b} : ${c}`;
    case "alloca": return `allocate(${unsigned(a)}, ${align})`;
    case "load": return `view.get${ACCESS[type]}(${a}, true)`;
    case "store": return `view.set${ACCESS[a.type]}(${b}, ${a}, true)`;
    case "unreachable": return "llvm_trap()";
    case "icmp": {
      const read = { s: (x) => signed(x), u: unsigned }[predicate[0]] ?? String;
      return `(${read(a)} ${relation} ${read(b)}) | 0`;
    }
    case "fcmp": {
      const [x, y] = [real(a), real(b)];
      const unordered = `(${x} !== ${x} || ${y} !== ${y})`;
      const special = { false: 0, true: 1, ord: `!${unordered}`, uno: unordered };
      const start = predicate[0] === "o" ? `!${unordered} &&` : `${unordered} ||`;
      return `(${special[predicate] ?? `${start} ${x} ${relation} ${y}`}) | 0`;
    }
    default: return result(type, ARITHMETIC[opcode](a, b));
  }
}

// The operand's type, and its code when it is put in a string.
function value({ kind, type, name, bits }) {
  let code = name;
  if (kind === "global") code = addresses.get(name) ?? 0; // a weak import is at 0
  else if (kind === "constant" && type !== "double") code = Number(bits) | 0;
  else if (kind === "constant") {
    const x = new Float64Array(BigUint64Array.of(BigInt(bits)).buffer)[0];
    code = Number.isNaN(x) ? `doubleOf(${bits}n)` : Object.is(x, -0) ? "-0" : x;
  }
  return { type, toString: () => (String(code)[0] === "-" ? `(${code})` : String(code)) };
}

function statements(body, leave) {
  const block = (inner) => `{\n${statements(inner, leave)}}`;
  const statement = (s) => {
    switch (s.kind ?? s.opcode) {
      case "scope": return `${s.label}: ${block(s.body)}`;
      case "loop": return `${s.label}: for (;;) ${block(s.body)}`;
      case "break": case "continue": return `${s.kind} ${s.label};`;
      case "if": return `if (${value(s.condition)}) ${block(s.then)} else ${block(s.otherwise)}`;
      case "switch": {
        const labels = (values) => values.map((v) => `case ${Number(v.bits) | 0}: `).join("");
        const cases = s.cases.map((c) => `${labels(c.values)}${block(c.body)} break;\n`);
        return `switch (${value(s.value)}) {\n${cases.join("")}default: ${block(s.default)}\n}`;
      }
      case "ret": return `${leave}return ${s.operands.map(value)};`;
      default: return `${s.result ? `${s.result} = ` : ""}${expression(s)};`;
    }
  };
  return body.map((s) => `${statement(s)}\n`).join("");
}

function compiled({ blocks, structured: { parameters, variables, body } }) {
  const framed = blocks.some((block) => block.instructions.some((i) => i.opcode === "alloca"));
  const locals = [...variables.map((v) => `${v.name} = 0`), `frame = ${framed ? "sp" : 0}`];
  return `(${parameters.map((p) => p.name)}) => {
var ${locals.join(", ")};\n${statements(body, framed ? "sp = frame; " : "")}}`;
}

// The run-time routine that stands for an intrinsic or an import.
function provided({ name, native, wasm_import }) {
  const [module, field] = wasm_import ?? [];
  if (name === "llvm.nacl.read.tp") return `() => ${addresses.get("pnacl.tls")}`;
  if (module === "wasi_snapshot_preview1") return `system(...${JSON.stringify([field, native])})`;
  const [, atomic, type] = name.match(/^llvm\.nacl\.atomic\.(\w+)\.(i\d+)$/) ?? [];
  if (atomic) return `atomics("${ACCESS[type]}").${atomic}`;
  const routine = name.replace(/\.(p0i8|i32)/g, "").replace(/\W/g, "_");
  if (/^(llvm|pnacl)_/.test(routine) && source.includes(`const ${routine} =`)) return routine;
  return refuse(`the program imports ${name}, which runtime.js does not supply`);
}

function refuse(message) {
  console.error(message);
  process.exit(1);
}

const source = fs.readFileSync(require.resolve("./runtime.js"), "utf8");
const program = JSON.parse(fs.readFileSync(0, "utf8"));
const { image, entry } = program;
const functions = Object.values(program.functions);
if (!image || functions.some((f) => f.blocks.length && !f.structured))
  refuse("dump the program with --structure and --image");
if (program.int_bits !== 32) refuse("JavaScript has no fast i64: lower with --int-bits 32");
if (!entry || program.functions[entry].parameters.length) refuse("link the program with --libc");
const names = new Map(functions.map((f, index) => [f.name, `f${index}`]));
const addresses = new Map(Object.entries(image.addresses));
for (const name in program.variables)
  if (!addresses.has(name)) refuse(`the program imports the variable ${name}: link it with --libc`);

console.log([
  source,
  ...functions.map((f) => `const ${names.get(f.name)} = ${(f.structured ? compiled : provided)(f)};`),
  `const table = [${image.table.map((name) => names.get(name) ?? "llvm_trap")}];`,
  `start(${names.get(entry)}, ${image.base}, ${image.end}, "${image.data}");`,
].join("\n"));
