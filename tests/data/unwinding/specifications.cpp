// flags: -std=c++14
// A dynamic exception specification lets its own types pass. The unexpected handler may replace
// any other with one of them, or with std::bad_exception; failing that, the program terminates.
#include <cstdio>
#include <cstdlib>
#include <exception>

struct Base {};
struct Derived : Base {};
struct Scope { ~Scope() { std::puts("cleanup"); } };

template <class T> __attribute__((noinline)) void raise() { throw T(); }
static void (*volatile action)();
static void narrow() throw(Base, long) { Scope s; action(); }
static void lenient() throw(std::bad_exception) { action(); }
static void closed() throw() { action(); }

int main() {
    action = raise<Derived>;
    try { narrow(); } catch (Derived &) { std::puts("allowed"); }
    action = raise<int>;
    std::set_unexpected(raise<long>);
    try { narrow(); } catch (long) { std::puts("replaced"); }
    try { lenient(); } catch (std::bad_exception &) { std::puts("bad_exception"); }
    std::printf("left over %d %d\n", std::uncaught_exception(), bool(std::current_exception()));
    std::set_terminate([] { std::puts("terminate"); std::exit(0); });
    try { closed(); } catch (...) { std::puts("BAD"); }
    return 1;
}
