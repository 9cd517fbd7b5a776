/* Release 0.1.0 made the other files here from this and part.c, compiled by
   `clang --target=wasm32-wasi -O1 -matomics -mbulk-memory`. They are never made again.

     simplify main.ll -o main32.pnacl.ll       simplify main.ll --int-bits 64 -o main64.pnacl.ll
     simplify part.ll -o part32.pnacl.ll       simplify part.ll --int-bits 64 -o part64.pnacl.ll
     library part32.pnacl.ll -o libpart.pnacl.a
     link main32.pnacl.ll libpart.pnacl.a -o open.pnacl.ll
     link main32.pnacl.ll libpart.pnacl.a --libc -o closed.pnacl.ll
     dump open.pnacl.ll -o open.json

   With no arguments the program prints "stored" and exits with 42. */
long write(int, const void *, unsigned long);
unsigned long long scaled(unsigned long long, unsigned);
unsigned shifted(unsigned, unsigned), also_shifted(unsigned, unsigned);
int rounded(double);
extern int counts[2], same_counts[2];

static volatile int started;
_Thread_local int own = 5;
const char *volatile word = "stored\n";

__attribute__((constructor)) static void start(void) { started = 7; }
__attribute__((destructor)) static void finish(void) { write(1, word, 7); }

int main(int count, char **words) {
    own += count;
    counts[1] = shifted(count, 3) + also_shifted(2, count);
    return started + own + same_counts[1] + scaled(3ULL << 40, count + 39) + rounded(count * 14.5);
}
