#ifndef LEDGER_H
#define LEDGER_H

#include <stdbool.h>
#include <stdint.h>

/* An amount that remembers whether any step towards it overflowed. */
typedef struct {
    int64_t cents;
    bool overflowed;
} Money;

typedef struct {
    const char *item;
    int64_t quantity;
    Money price;
} Entry;

Money money_add(Money a, Money b);
Money money_times(Money a, int64_t factor);

/* A hash of `entry` that also depends on the hash of the entries before it. */
uint64_t hash_entry(uint64_t previous, Entry entry);

/* Written by hand, in mix.ll. */
uint64_t mix(uint64_t a, uint64_t b);

#endif
