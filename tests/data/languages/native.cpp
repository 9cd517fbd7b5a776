// Built twice, as its two halves, so that lowered and unlowered code call each other and throw
// through each other. It includes nothing, so any C++ runtime will do.
extern "C" int printf(const char *, ...);
extern "C" int vprintf(const char *, __builtin_va_list);

typedef unsigned long long Word;
typedef unsigned __int128 Wide;
struct Pair { Word first; double second; };
struct Large { Wide values[3]; char tag; };
struct Failure { Wide value; };
struct Guard { Word mark; ~Guard() { printf("left %llx\n", mark); } };

Wide scaled(Wide value, Word factor);
Pair swapped(Pair pair, Large large);
Word relayed(Word (*callback)(Word), Word value);
void say(const char *format, ...);

#ifdef LIBRARY
Word counter;

Wide scaled(Wide value, Word factor) {
    Guard guard{factor};
    Wide product;
    if (__builtin_mul_overflow(value, (Wide)factor, &product)) throw Failure{value / factor};
    __atomic_fetch_add(&counter, factor, __ATOMIC_RELAXED);
    return product + counter; // the debugger stops here
}

Pair swapped(Pair pair, Large large) {
    Word word = pair.first;
#ifdef __aarch64__
    __asm__("rev %0, %0" : "+r"(word));
#else
    __asm__("bswap %0" : "+r"(word));
    __asm__ goto("test %0, %0; jz %l1" : : "r"(word) : "cc" : zero);
#endif
    word += large.values[large.tag] >> 70;
zero:
    return {word, (double)((long double)pair.first * pair.second)};
}

Word relayed(Word (*callback)(Word), Word value) {
    Guard guard{value * 3};
    try {
        return callback(value) + 1;
    } catch (Word thrown) {
        return thrown % (value + 1);
    }
}

void say(const char *format, ...) {
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    printf("%llx ", __builtin_va_arg(arguments, Word) << 7);
    vprintf(format, arguments);
    __builtin_va_end(arguments);
}
#else
static void show(Wide value) { say("%llx %llx\n", 1ull << 33, Word(value >> 64), Word(value)); }

int main() {
    try {
        for (Wide value = 7;;) show(value = scaled(value, 0x123456789abull));
    } catch (const Failure &failure) {
        show(failure.value);
    }
    Pair pair = swapped({0x0102030405060708, 0.5}, {{1, ~Wide{0}, 3}, 1});
    printf("%llx %g\n", pair.first, pair.second);
    show(relayed([](Word value) -> Word { throw value * value; }, 0x1fffffffful));
}
#endif
