/* Passes each type in every way, at every offset in the variadic buffer. The compiler expands
   va_arg itself, so it is the judge of the buffer's layout. Needs no library but memcpy. */
#include <stdarg.h>
#include <stddef.h>

#define VECTOR(size) __attribute__((vector_size(size)))
#define ALIGNED(size) __attribute__((aligned(size)))
#define APART static __attribute__((noinline))

typedef int Lanes8 VECTOR(8);
typedef int Lanes16 VECTOR(16);
typedef int Lanes32 VECTOR(32);
typedef char Lanes4 VECTOR(4);
typedef char Lanes2 VECTOR(2);
typedef double Doubles VECTOR(16);

static volatile unsigned char seed = 0x21;

APART void fill(void *place, size_t size) {
    for (size_t at = 0; at < size; at++) ((unsigned char *)place)[at] = (seed + at) & 0x3f;
}

APART int is_filled(const void *place, size_t size) {
    size_t at = 0;
    while (at < size && ((const unsigned char *)place)[at] == ((seed + at) & 0x3f)) at++;
    return at == size;
}

#define CHECK_AS(T, name) \
    APART int name##_variadic(int skipped, ...) { \
        va_list list, copy; \
        va_start(list, skipped); \
        while (skipped--) va_arg(list, int); \
        va_copy(copy, list); \
        T first = va_arg(list, T), again = va_arg(copy, T); \
        int after = va_arg(list, int); \
        va_end(list), va_end(copy); \
        return is_filled(&first, sizeof first) && is_filled(&again, sizeof again) && after == -7; \
    } \
    APART T name##_named(signed char before, T value, unsigned short after) { \
        T result = value; \
        *(volatile char *)(before == -1 && after == 65535 ? &value : &result) = 0x55; \
        return result; \
    } \
    int name(void) { \
        T value; \
        fill(&value, sizeof value); \
        T (*volatile named)(signed char, T, unsigned short) = name##_named; \
        T back = named(-1, value, 65535); \
        return is_filled(&back, sizeof back) && name##_variadic(0, value, -7) && \
               name##_variadic(1, 1, value, -7) && name##_variadic(2, 1, 2, value, -7) && \
               name##_variadic(3, 1, 2, 3, value, -7) && \
               name##_variadic(4, 1, 2, 3, 4, value, -7); \
    }
#define NUMBERED(line, ...) \
    typedef __VA_ARGS__ Type##line; \
    CHECK_AS(Type##line, line_##line)
#define EXPANDED(line, ...) NUMBERED(line, __VA_ARGS__)
#define CHECK(...) EXPANDED(__LINE__, __VA_ARGS__)

CHECK(int)
CHECK(void *)
CHECK(long long)
CHECK(double)
CHECK(long double)
CHECK(_Complex float)
CHECK(_Complex double)
CHECK(Lanes2)
CHECK(Lanes4)
CHECK(Lanes8)
CHECK(Lanes16)
CHECK(Lanes32)
CHECK(Doubles)
CHECK(struct { char a; })
CHECK(struct { char a[3]; })
CHECK(struct { short a[3]; })
CHECK(struct { char a[13]; })
CHECK(struct { int a, b; })
CHECK(struct { int a[40]; })
CHECK(struct { float a; })
CHECK(struct { float a, b, c; })
CHECK(struct { double a; })
CHECK(struct { double a, b; })
CHECK(struct { long long a; })
CHECK(struct { long long a[20]; })
CHECK(struct { int a, b; long long c; })
CHECK(struct { long double a; })
CHECK(struct { Lanes8 a; })
CHECK(struct { Lanes16 a; })
CHECK(struct { Lanes16 a, b; })
CHECK(struct { Lanes16 a[9]; })
CHECK(union { int a; double b; })
CHECK(struct __attribute__((packed)) { char a; long long b; })
CHECK(struct ALIGNED(8) { int a, b; })
CHECK(struct ALIGNED(16) { int a[4]; })
CHECK(struct { ALIGNED(16) int a[4]; })
CHECK(struct ALIGNED(32) { int a[8]; })
CHECK(struct ALIGNED(16) { int a[40]; })
CHECK(struct { ALIGNED(32) int a[40]; })
#ifdef __SIZEOF_INT128__
CHECK(__int128)
CHECK(struct { __int128 a; })
#endif
#ifdef __FLOAT128__
CHECK(__float128)
CHECK(struct { __float128 a; })
#endif
