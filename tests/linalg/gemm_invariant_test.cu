#include "support/gemm.hpp"
#include "support/resource.hpp"

#include <cuda_bf16.h>

namespace {

template <class T, class Precision>
void check_rows_are_invariant(Precision precision) {
  constexpr index_t m = gs::emulated ? 130 : 5000;
  for (const auto& [n, k] : std::vector<std::pair<index_t, index_t>>{
           {24, 1000}, {9, 37}, {1, 200}, {gs::emulated ? 70 : 3000, gs::emulated ? 70 : 4096}}) {
    const gs::device_buffer a(test::random_data(1).reals<T>(m * k));
    const gs::device_buffer b(test::random_data(2).reals<T>(k * n));
    const auto rows_from = [&, n = n, k = k](index_t first, index_t count) {
      gs::device_buffer<float> c(count * n);
      gs::gemm(gs::row_major(a, m, k).block(first, 0, count, k), gs::row_major(b, k, n),
               gs::row_major(c, count, n), {.batch_invariant = true, .precision = precision});
      return c.to_host();
    };
    const std::vector<float> all = rows_from(0, m);
    for (const index_t count : {index_t{1}, index_t{2}, index_t{65}, m / 10, m / 7, m / 4, m / 2}) {
      const index_t first = m - count - 3;
      INFO(count << "x" << all.size() / m);
      CHECK_THAT(
          test::unprinted{rows_from(first, count)},
          test::same_bits(std::vector(all.begin() + first * n, all.begin() + (first + count) * n)));
    }
  }
}

}  // namespace

TEST_CASE("A batch-invariant row has the same bits alone and among many", "[many]") {
  SECTION("in float") { check_rows_are_invariant<float>(gs::precision::ieee); }
  SECTION("in TF32") { check_rows_are_invariant<float>(gs::precision::tf32); }
  SECTION("in bf16") { check_rows_are_invariant<__nv_bfloat16>(gs::precision::ieee); }
}

TEST_CASE("A batch-invariant gemm throws rather than change kernel for want of scratch") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  const gs::stream stream;
  test::counting_resource resource;
  resource.limit = 0;
  const gs::device_buffer<__nv_bfloat16> in(9);
  gs::device_buffer<float> out(9, 7);
  const auto a = gs::row_major(in, 3, 3);
  test::check_mentions(test::message_of<gs::out_of_memory>([&] {
                         gs::gemm(a, a, gs::row_major(out, 3, 3), {.batch_invariant = true},
                                  {stream, resource});
                       }),
                       {"batch_invariant", "scratch"});
  CHECK(out.to_host() == std::vector(9, 7.0F));
}
