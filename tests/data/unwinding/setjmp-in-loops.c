/* What a setjmp saw is what its jump finds, though the loop has computed the value again since.
   Also: a copy of a buffer, the sig spellings, longjmp's address, and one site in many frames. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

static sigjmp_buf home;
static void (*volatile jump)(jmp_buf, int) = longjmp;
static volatile int counter = 10;
__attribute__((noinline)) static int next(void) { return counter++; }

__attribute__((noinline)) static void scan(void) {
    int first = 0;
    for (;;) {
        int token = next();
        if (token == 10) {
            first = token * counter;
            if (sigsetjmp(home, 1)) {
                printf("first %d\n", first);
                return;
            }
        }
        if (token == 14) siglongjmp(home, 1);
    }
}

static jmp_buf levels[4];
__attribute__((noinline)) static int descend(int depth) {
    if (depth == 4) {
        jmp_buf copy;
        memcpy(copy, levels[1], sizeof copy);
        jump(copy, 7);
    }
    if (setjmp(levels[depth]) == 7) return 100 * depth;
    return descend(depth + 1) + 1;
}

int main(void) {
    scan();
    printf("descended %d\n", descend(0));
}
