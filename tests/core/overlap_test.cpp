#include "support/data.hpp"

#include <gridstride/core/detail/overlap.hpp>

#include <set>

namespace {

using gs::detail::footprint_of;
using gs::detail::intersect;

struct random_batch {
  random_batch(test::random_data& random, std::vector<short>& memory)
      : offset(random.between(0, 40)),
        rows(random.between(0, 4)),
        cols(random.between(0, 4)),
        ld(cols + random.between(0, 6)),
        count(random.between(1, 3)),
        stride(random.between(0, 25)),
        view(gs::row_major(memory.data() + offset, rows, cols, ld), count, stride) {}

  [[nodiscard]] std::set<int> elements() const {
    std::set<int> all;
    for (int i = 0; i < count * rows * cols; ++i)
      all.insert(offset + i / (rows * cols) * stride + i / cols % rows * ld + i % cols);
    return all;
  }

  int offset, rows, cols, ld, count, stride;
  gs::batched_view<short, gs::layout::row_major> view;
};

}  // namespace

TEST_CASE("Overlap is found exactly when two small views share an element") {
  test::random_data random(1);
  std::vector<short> memory(256);
  int overlapping = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const random_batch a(random, memory);
    const random_batch b(random, memory);
    const std::set<int> in_a = a.elements();
    const std::set<int> in_b = b.elements();
    const bool shared =
        std::any_of(in_a.begin(), in_a.end(), [&](int i) { return in_b.contains(i); });
    overlapping += shared ? 1 : 0;
    if (intersect(footprint_of(a.view), footprint_of(b.view)) != shared) FAIL("trial " << trial);
  }
  CHECK(overlapping > 2000);
}

TEST_CASE("Overlap within a large matrix is decided at any distance") {
  std::vector<char> memory(1 << 22);
  const auto m = gs::row_major(memory.data(), 1 << 19, 8);
  const auto left = footprint_of(m.block(0, 0, m.rows(), 4));
  CHECK_FALSE(intersect(left, footprint_of(m.block(0, 4, m.rows(), 4))));
  CHECK_FALSE(intersect(left, footprint_of(m.col(7))));
  CHECK(intersect(left, footprint_of(m.block(m.rows() - 2, 3, 2, 2))));
  CHECK(intersect(footprint_of(m.row(400000)), footprint_of(m.col(5))));
  CHECK(intersect(footprint_of(gs::strided(&m(9, 3), 10, -8)), footprint_of(m.row(0))));
}
