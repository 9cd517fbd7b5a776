#include "ledger.h"

static uint64_t fnv1a(const char *text) {
    uint64_t hash = 0xcbf29ce484222325;
    while (*text) {
        hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
    }
    return hash;
}

uint64_t hash_entry(uint64_t previous, Entry entry) {
    uint64_t hash = mix(previous, fnv1a(entry.item));
    return mix(mix(hash, entry.quantity), entry.price.cents);
}
