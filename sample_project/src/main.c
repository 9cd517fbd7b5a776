/* Adds up a ledger with checked 64-bit arithmetic, and seals each line with a running hash. */
#include <inttypes.h>
#include <stdio.h>

#include "ledger.h"

/* Every function adds to this: see site_scons/count_calls.py. */
volatile unsigned call_count;

static const Entry ledger[] = {
    {"bolts", 1200000, {35, false}},
    {"girders", 48000, {1999999, false}},
    {"bridges", 7, {125000000000, false}},
};

static void print_money(const char *label, Money amount) {
    if (amount.overflowed) {
        printf("%-8s %17s", label, "overflow");
    } else {
        printf("%-8s %14" PRId64 ".%02d", label, amount.cents / 100, (int)(amount.cents % 100));
    }
}

int main(void) {
    Money total = {0, false};
    uint64_t seal = 0;
    for (size_t i = 0; i < sizeof ledger / sizeof *ledger; i++) {
        Money cost = money_times(ledger[i].price, ledger[i].quantity);
        total = money_add(total, cost);
        seal = hash_entry(seal, ledger[i]);
        print_money(ledger[i].item, cost);
        printf("  %016" PRIx64 "\n", seal);
    }
    print_money("total", total);
    printf("  %.3f billion\n", total.cents / 1e11);
    print_money("squared", money_times(total, total.cents));
    printf("\n%u calls\n", call_count);
    return 0;
}
