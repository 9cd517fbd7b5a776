// What libc++abi expects of an unwinder and of a personality routine, for unwinding by returning.
// The functions named `pnacl.eh.*` are described in abi/markers.py.

#include <typeinfo>

#include "cxa_exception.h"
#include "cxa_handlers.h"
#include "private_typeinfo.h"

using namespace __cxxabiv1;

// A list of types that ends with null. The empty list may be null itself.
using Specification = const std::type_info *const *;

namespace {

// Null for an exception of another language, which has no such header.
__cxa_exception *header_of(_Unwind_Exception *raised) {
  if (!__isOurExceptionClass(raised)) return nullptr;
  return reinterpret_cast<__cxa_exception *>(raised + 1) - 1;
}

// One that an `exception_ptr` threw again has a header of its own, but shares the object.
void *object_of(__cxa_exception *header) {
  if (__getExceptionClass(&header->unwindHeader) != kOurDependentExceptionClass) return header + 1;
  return reinterpret_cast<__cxa_dependent_exception *>(header)->primaryException;
}

// Moves `object` to the base class that was asked for.
bool converts(const std::type_info *thrown, const std::type_info *wanted, void *&object) {
  return static_cast<const __shim_type_info *>(wanted)->can_catch(
      static_cast<const __shim_type_info *>(thrown), object);
}

bool allows(Specification types, const std::type_info *thrown, void *object) {
  for (; types && *types; ++types)
    if (void *moved = object; converts(thrown, *types, moved)) return true;
  return false;
}

bool allows(Specification types, __cxa_exception *header) {
  return header && allows(types, header->exceptionType, object_of(header));
}

struct Handler {
  explicit Handler(void *raised) { __cxa_begin_catch(raised); }
  ~Handler() noexcept(false) { __cxa_end_catch(); }
};

}  // namespace

extern "C" {

void start_unwinding(_Unwind_Exception *) asm("pnacl.eh.throw");
[[gnu::used]] void uncaught(_Unwind_Exception *) noexcept asm("pnacl.eh.uncaught");
int try_catch(int, _Unwind_Exception *, const std::type_info *, int) asm("pnacl.eh.catch");
int try_filter(int, _Unwind_Exception *, Specification, int) asm("pnacl.eh.filter");

int try_catch(int chosen, _Unwind_Exception *raised, const std::type_info *type, int selector) {
  if (chosen) return chosen;
  __cxa_exception *header = header_of(raised);
  if (!header) return 0;
  void *object = object_of(header);
  if (!converts(header->exceptionType, type, object)) return 0;
  header->adjustedPtr = object;
  return selector;
}

int try_filter(int chosen, _Unwind_Exception *raised, Specification types, int selector) {
  if (chosen) return chosen;
  __cxa_exception *header = header_of(raised);
  if (allows(types, header)) return 0;
  if (header) header->languageSpecificData = reinterpret_cast<const unsigned char *>(types);
  return selector;
}

void uncaught(_Unwind_Exception *raised) noexcept {
  __cxa_begin_catch(raised);
  std::terminate();
}

_Unwind_Reason_Code _Unwind_RaiseException(_Unwind_Exception *raised) {
  start_unwinding(raised);
  return _URC_END_OF_STACK;
}

void _Unwind_DeleteException(_Unwind_Exception *raised) {
  if (raised->exception_cleanup) raised->exception_cleanup(_URC_FOREIGN_EXCEPTION_CAUGHT, raised);
}

// The unexpected handler may throw something that the violated specification allows. Anything
// else becomes `std::bad_exception` if that is allowed, and otherwise ends the program.
[[noreturn]] void __cxa_call_unexpected(void *raised) {
  Handler violation(raised);
  __cxa_exception *header = header_of(static_cast<_Unwind_Exception *>(raised));
  if (!header) std::terminate();
  auto types = reinterpret_cast<Specification>(header->languageSpecificData);
  try {
    std::__unexpected(header->unexpectedHandler);
  } catch (...) {
    if (allows(types, header_of(&__cxa_get_globals()->caughtExceptions->unwindHeader))) throw;
    std::bad_exception substitute;
    if (allows(types, &typeid(substitute), &substitute)) throw substitute;
    std::__terminate(header->terminateHandler);
  }
}

}  // extern "C"
