// Names the type of an uncaught exception. libc++abi's demangler would do, but it is larger than
// most programs, and every program that can throw would carry it. This reads the usual names:
// built-in types, pointers, and classes that are not templates. The rest are shown mangled.

#include <stddef.h>

namespace {

char text[256];
size_t length;
const char *next;

bool write(const char *words, size_t most = sizeof text) {
  for (; most && *words; --most) {
    if (length + 1 == sizeof text) return false;
    text[length++] = *words++;
  }
  return true;
}

bool take(char letter) { return *next == letter && ++next; }

bool at_digit() { return *next >= '0' && *next <= '9'; }

// St9exception, or 5Thing
bool identifier() {
  if (take('S') && !(take('t') && write("std::"))) return false;
  size_t size = 0;
  while (at_digit()) size = 10 * size + (*next++ - '0');
  const char *start = next;
  next += size;
  return size && write(start, size);
}

bool type() {
  static const char *const built_in[] = {
      "asigned char", "bbool",          "cchar",          "ddouble",    "elong double",
      "ffloat",       "hunsigned char", "iint",           "junsigned int",
      "llong",        "munsigned long", "sshort",         "tunsigned short",
      "vvoid",        "wwchar_t",       "xlong long",     "yunsigned long long",
  };
  for (const char *entry : built_in)
    if (take(*entry)) return write(entry + 1);
  if (take('P')) return type() && write("*");
  if (take('K')) return type() && write(" const");
  if (!take('N')) return identifier();
  while (identifier()) {
    if (take('E')) return true;
    if (!write("::")) break;
  }
  return false;
}

}  // namespace

// It stands in for `__cxa_demangle`, in the default terminate handler alone.
extern "C" char *__pnacl_type_name(const char *mangled, char *, size_t *, int *) {
  next = mangled;
  length = 0;
  if (!type() || *next) return nullptr;
  text[length] = 0;
  return text;
}
