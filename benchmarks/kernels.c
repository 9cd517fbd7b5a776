/* 64-bit work of the kinds that programs do. Each function takes a count and gives a checksum. */
#include <stdint.h>

static uint32_t checksum(uint64_t value) { return (uint32_t)(value >> 32) + (uint32_t)value; }

/* A byte-at-a-time multiplicative hash. */
uint32_t hash(uint32_t count) {
    uint64_t state = 14695981039346656037u;
    while (count--) state = (state ^ (count & 255)) * 1099511628211u;
    return checksum(state);
}

/* Fixed-point arithmetic with a clamp. */
uint32_t filter(uint32_t count) {
    int64_t level = 0;
    for (uint32_t step = 0; step < count; step++) {
        level += ((int64_t)(int32_t)(step * 2654435761u) * 4099 - level) >> 5;
        if (level > 1ll << 40) level = 1ll << 40;
    }
    return checksum((uint64_t)level);
}

/* A bit set, walked with counts and variable shifts. */
uint32_t bitset(uint32_t count) {
    uint64_t set = 1, total = 0;
    for (uint32_t step = 0; step < count; step++) {
        set ^= 1ull << (step * 7 + (uint32_t)total) % 64;
        total += __builtin_popcountll(set) + __builtin_ctzll(set | 1ull << 63);
    }
    return checksum(total ^ set);
}

/* Modular multiplication, and splitting a time into units. */
uint32_t modular(uint32_t count) {
    uint64_t value = 3, total = 0;
    for (uint32_t step = 0; step < count; step++) {
        value = value * 48271 % (2147483647 - (step & 2));
        total += (value << 20 | step) / 86400 + 1;
    }
    return checksum(total);
}
