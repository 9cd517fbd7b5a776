#include "shapes.hpp"

namespace {
struct Square final : Shape, Printable {
    int64_t side;
    explicit Square(int64_t length) : Named("square"), side(length) {}
    int64_t area(int64_t scale) const override { return side * side * scale; }
    std::string text() const override { return name + " of " + std::to_string(side); }
};
struct Line final : Shape {
    Line() : Named("line") {}
    int64_t area(int64_t) const override { return Census<int64_t>::twice(-1); }
};
Named first __attribute__((init_priority(200))){"initialised early, destroyed late"};
} // namespace

std::vector<std::unique_ptr<Shape>> make_shapes() {
    std::vector<std::unique_ptr<Shape>> shapes;
    shapes.push_back(std::make_unique<Square>(3'000'000));
    shapes.push_back(std::make_unique<Line>());
    return shapes;
}

std::map<std::string, int64_t> tally(const std::vector<std::string> &words) {
    std::map<std::string, int64_t> counts;
    for (const auto &word : words) counts[word] += int64_t{next_serial()} << 33;
    return counts;
}

int64_t (*twice_from_elsewhere())(int64_t) { return Census<int64_t>::twice; }
