// Shared by two files, so that each holds its own copy of the templates and inline functions.
#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

inline int next_serial() {
    static int serial = std::printf("guarded once\n");
    return serial++;
}

template <class T> struct Census {
    static inline int count = next_serial();
    static T twice(T value) { return ++count, value + value; }
};

struct Named {
    std::string name;
    explicit Named(std::string text) : name(std::move(text)) {}
    virtual ~Named() { std::printf("~%s\n", name.c_str()); }
};
struct Shape : virtual Named {
    Shape() : Named("shape") {}
    virtual int64_t area(int64_t scale) const = 0;
    int8_t sides(int8_t more) const { return more - 7; }
};
struct Printable : virtual Named {
    Printable() : Named("printable") {}
    virtual std::string text() const = 0;
};

std::vector<std::unique_ptr<Shape>> make_shapes();
std::map<std::string, int64_t> tally(const std::vector<std::string> &words);
int64_t (*twice_from_elsewhere())(int64_t);
