/* Compresses made-up text at several levels, and expands it again. Gives 0 if a byte is lost. */
#include <string.h>

#include "zlib.h"

enum { SIZE = 1 << 20, WORDS = 2000 };
static unsigned char text[SIZE], packed[SIZE + SIZE / 8], unpacked[SIZE];

static unsigned next(unsigned *state) { return (*state = *state * 1103515245 + 12345) >> 16; }

unsigned checksum(void) {
    unsigned state = 1, sum = 0;
    for (int at = 0; at < SIZE - 12; text[at++] = ' ') {
        unsigned word = next(&state) % WORDS;
        word = word * (next(&state) % WORDS) / WORDS; /* some words are commoner than others */
        for (int length = 2 + word % 9; length--;) text[at++] = 'a' + next(&word) % 26;
    }
    for (int round = 0; round < 18; round++) {
        uLongf packed_size = sizeof packed;
        compress2(packed, &packed_size, text, SIZE, 1 + round % 9);
        for (int again = 0; again < 4; again++) {
            uLongf size = SIZE;
            if (uncompress(unpacked, &size, packed, packed_size) != Z_OK) return 0;
        }
        if (memcmp(text, unpacked, SIZE)) return 0;
        sum = crc32(sum, packed, packed_size);
    }
    return sum;
}
