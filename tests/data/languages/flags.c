/* What compiler flags change: loops that vectorise, checked sums, stack arrays, floats, and
   expressions on addresses. Every floating-point result is exact, so -ffast-math agrees. */
int printf(const char *, ...);
extern int absent __attribute__((weak));

#define APART __attribute__((noinline))
#define COUNT 67

struct wide { char tag; __int128 value; } table[2] = {{1, -2}, {3, (__int128)5 << 70}};
signed char small[COUNT];
short medium[COUNT];
long long large[COUNT];
float reals[COUNT];
volatile int count = COUNT;
volatile __fp16 half;

APART int dot(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += small[i] * small[i] + medium[i] * medium[i];
    return sum;
}

APART int find(short wanted) {
    for (int i = 0; i < 64; i++)
        if (medium[i] == wanted) return i;
    return -1;
}

APART long long peak(int n) {
    long long best = 0;
    for (int i = 0; i < n; i++) best = large[i] > best ? large[i] : best;
    return best;
}

APART float total(int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += __builtin_fminf(__builtin_fabsf(reals[i]), 9) * 2;
    return sum;
}

APART int addresses(int n) {
    int missing = n ? &absent == 0 : (int)((unsigned long)&absent >> 3) * 7;
    return missing + (((unsigned long)&small[3] ^ (unsigned long)medium) % 3 < 3);
}

int main(void) {
    int n = count;
    char text[n];
    for (int i = 0; i < n; i++) {
        small[i] = i * 37, medium[i] = i * 61 - 2000, reals[i] = (i - 30) / 4.0f;
        large[i] = (long long)medium[i] * small[i] * 100000007;
        text[i] = i < 8 ? 'a' + i : 0;
    }
    half = reals[n - 2];
    printf("%d %d %lld %g %s %g\n", dot(n), find(n * 61 - 2610), peak(n), total(n), text, half);
    __int128 value = table[n & 1].value * n / 3;
    printf("%d %llx %llx\n", addresses(n), (long long)(value >> 64), (long long)value);
    long long sum;
    return __builtin_mul_overflow(peak(n), large[1], &sum) + table[n & 1].tag;
}
