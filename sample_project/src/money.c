#include "ledger.h"

Money money_add(Money a, Money b) {
    Money sum;
    bool overflowed = __builtin_add_overflow(a.cents, b.cents, &sum.cents);
    sum.overflowed = overflowed || a.overflowed || b.overflowed;
    return sum;
}

Money money_times(Money a, int64_t factor) {
    Money product;
    bool overflowed = __builtin_mul_overflow(a.cents, factor, &product.cents);
    product.overflowed = overflowed || a.overflowed;
    return product;
}
