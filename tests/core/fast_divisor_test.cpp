#include "support/data.hpp"

#include <gridstride/core/detail/fast_divisor.hpp>

#include <climits>

TEST_CASE("A fast divisor agrees with division, up to the largest int") {
  test::random_data random(1);
  std::vector<int> divisors{1, 2, 3, 7, 1 << 30, (1 << 30) + 1, INT_MAX - 1, INT_MAX};
  for (int trial = 0; trial < 300; ++trial) divisors.push_back(random.between(1, 2 << trial % 30));
  for (const int d : divisors) {
    const gs::detail::fast_divisor<int> divisor(d);
    const int last_multiple = INT_MAX / d * d;
    for (const int n : {0, d - 1, d, last_multiple - 1, last_multiple, INT_MAX}) {
      CAPTURE(n, d);
      REQUIRE(divisor.divide(n).quotient == n / d);
      REQUIRE(divisor.divide(n).remainder == n % d);
    }
  }
}
