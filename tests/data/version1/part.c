int counts[2] = {1, 2};
extern int same_counts[2] __attribute__((alias("counts")));

unsigned shifted(unsigned x, unsigned by) { return x << by; }
unsigned also_shifted(unsigned, unsigned) __attribute__((alias("shifted")));
unsigned long long scaled(unsigned long long x, unsigned by) { return x >> by; }
int rounded(double x) { return x; }
