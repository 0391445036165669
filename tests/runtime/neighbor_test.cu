#include "support/neighbor.cuh"

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/algorithm/scan.cuh>

#include <numeric>

namespace {

struct slow_one {
  __device__ int operator()(index_t /*i*/) const {
    test::dawdle(100000);
    return 1;
  }
};

}  // namespace

TEST_CASE("A foreign kernel that does not wait still sees what ours wrote", "[waits]") {
  test::skip_unless_launches_overlap();
  constexpr int n = 1024;
  const auto ones = gs::computed<int>(n, slow_one{});
  gs::device_buffer<int> out(n);
  gs::device_buffer<int> total(1);
  std::vector<int> counting(n);
  std::iota(counting.begin(), counting.end(), 1);

  test::check_neighbor_sees(out, std::vector(n, 1),
                            [&](const gs::exec& on) { gs::copy(ones, out, on); });
  test::check_neighbor_sees(total, {n},
                            [&](const gs::exec& on) { gs::sum_into(ones, total.data(), on); });
  test::check_neighbor_sees(
      out, counting, [&](const gs::exec& on) { gs::inclusive_scan(ones, out, gs::plus{}, on); });
}
