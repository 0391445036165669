#include "memory_limit.hpp"

#include "support/check.hpp"

TEST_CASE("A problem larger than memory is refused with its size and the limit") {
  const auto refusal = [](memory_limit::footprint needed) {
    return test::message_of<std::runtime_error>([&] { memory_limit::require("it", needed); });
  };
  CHECK(refusal({1e6, 1e6}) == "nothing was thrown");
  test::check_mentions(refusal({.host = 1e15}), {"1000000.00 GB of host memory", "the limit is"});
#ifdef GRIDSTRIDE_EMULATE
  const gs::emulator::use_devices small({.memory_bytes = 50'000'000});
  test::check_mentions(refusal({.device = 6e7}), {"0.06 GB of device memory", "limit is 0.05 GB"});
#else
  test::check_mentions(refusal({.device = 1e15}), {"1000000.00 GB of device memory"});
#endif
}
