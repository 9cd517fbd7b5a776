#include "shapes.hpp"

#include <algorithm>
#include <functional>

static Named global{"global"};
thread_local int64_t per_thread = -int64_t{next_serial()} * (1ll << 40);

struct Cell {
    int serial = next_serial();
    ~Cell() { std::printf("cell %d\n", serial); }
};

int main(int argc, char **) {
    auto area = &Shape::area;
    int8_t (Shape::*volatile sides)(int8_t) const = &Shape::sides;
    std::string Named::*volatile name = &Named::name;
    for (const auto &shape : make_shapes()) {
        auto *printable = dynamic_cast<const Printable *>(shape.get());
        std::printf("%s %lld %d %s\n", ((*shape).*name).c_str(), ((*shape).*area)(argc + 2),
                    ((*shape).*sides)(argc), printable ? printable->text().c_str() : "-");
    }
    delete[] new Cell[argc + 2];

    std::vector<uint64_t> numbers(100);
    std::generate(numbers.begin(), numbers.end(), [state = uint64_t(argc)]() mutable {
        return state = state * 6364136223846793005u + 1442695040888963407u;
    });
    std::function<bool(uint64_t, uint64_t)> by_remainder = [modulus = 1'000'003ull << 20](
        uint64_t a, uint64_t b) { return a % modulus < b % modulus; };
    std::sort(numbers.begin(), numbers.end(), by_remainder);
    std::printf("%llx %llx %s\n", numbers.front(), numbers.back(),
                std::to_string(double(numbers[50]) / 3).c_str());

    std::string lengthy(40, 'x');
    for (const auto &[word, count] : tally({"pear", lengthy + "!", "fig", "pear"}))
        std::printf("%s %lld\n", word.c_str(), count);
    std::printf("one template: %d %d, %lld\n", twice_from_elsewhere() == Census<int64_t>::twice,
                Census<int64_t>::count, per_thread);
    return std::stoll("-5000000000") / -1'000'000'000;
}
