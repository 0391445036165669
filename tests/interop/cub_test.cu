#include "support/data.hpp"
#include "support/gpu.hpp"
#include "support/neighbor.cuh"
#include "support/resource.hpp"

#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/interop/cub.cuh>

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

namespace {

struct by_last_digit {
  __host__ __device__ bool operator()(int a, int b) const { return a % 10 < b % 10; }
};

struct is_negative {
  __host__ __device__ bool operator()(float x) const { return x < 0; }
};

struct is_odd {
  __host__ __device__ bool operator()(std::uint8_t x) const { return x % 2 != 0; }
};

/// Takes `cycles` over each comparison.
struct slowly_less {
  __device__ bool operator()(int a, int b) const {
    if (cycles != 0) test::dawdle(cycles);
    return a < b;
  }
  int cycles = 0;
};

/// Equal to another if what they point to is, so comparing one that is not set would fault.
struct by_pointee {
  __host__ __device__ bool operator==(const by_pointee& other) const { return *key == *other.key; }
  const int* key;
};

std::vector<int> numbers_below(int n) {
  std::vector<int> numbers(test::at(n));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// `numbers_below(n)` in a scrambled order, if `n` is a power of two.
gs::device_buffer<int> scrambled(int n) {
  std::vector<int> numbers = numbers_below(n);
  for (int& x : numbers) x = static_cast<int>(index_t{x} * 2654435761 % n);
  return gs::device_buffer(numbers);
}

constexpr index_t cub_sizes[] = {0, 1, 2, 1000, 50001};

}  // namespace

TEST_CASE("sort orders numbers in place or into another range, either way") {
  for (const index_t n : cub_sizes) {
    CAPTURE(n);
    auto values = test::random_data(n).patterns<std::uint8_t>(n);  // whose one pass ends in scratch
    test::guarded_buffer keys(values, 1);
    test::guarded_buffer<std::uint8_t> out(n);
    gs::sort(keys, out);
    gs::check(cudaDeviceSynchronize());
    gs::sort(keys, gs::descending{}, gs::stream());
    std::ranges::sort(values);
    CHECK_THAT(out, test::equals(values));
    std::ranges::reverse(values);
    CHECK_THAT(keys, test::equals(values));
  }

  gs::device_buffer floats(std::vector{NAN, 0.0F, -INFINITY, 2.0F, -0.0F, -NAN, -1.0F});
  gs::sort(floats);
  CHECK_THAT(floats, test::same_bits(std::vector{-NAN, -INFINITY, -1.0F, 0.0F, -0.0F, 2.0F, NAN}));
}

TEST_CASE("Sorts are stable, and take any order and any range") {
  const auto values = test::random_data(1).integers<int>(5001, 999);
  const gs::device_buffer keys(values);
  std::vector<int> positions(values.size());
  std::iota(positions.begin(), positions.end(), 0);
  const auto positions_by = [&](auto order) {
    auto sorted = positions;
    std::ranges::stable_sort(sorted, order, [&](int i) { return values[test::at(i)]; });
    return sorted;
  };
  test::counting_resource resource;
  const gs::exec on{gs::stream(), resource};
  gs::device_buffer<int> indices(2 * values.size());
  const auto every_other = gs::strided(indices.data(), values.size(), 2);

  gs::argsort(keys, every_other, gs::descending{}, on);
  CHECK_THAT(every_other, test::equals(positions_by(std::greater{})));
  CHECK_THAT(keys, test::equals(values));

  gs::device_buffer carried(positions);
  gs::sort_by_key(
      gs::device_buffer(values, on), carried,
      [] __device__(int a, int b) { return a % 10 < b % 10; }, on);
  CHECK_THAT(carried, test::equals(positions_by(by_last_digit{})));
  CHECK(resource.peak > 0);
  CHECK(resource.live == 0);
}

TEST_CASE("copy_if, unique and reduce_by_key match loops on the host") {
  for (const index_t n : cub_sizes) {
    CAPTURE(n);
    const auto keys = test::random_data(1).integers<std::uint8_t>(n, 2);
    const auto values = test::random_data(2).patterns<std::uint8_t>(n);
    std::vector<std::uint8_t> odd;
    std::vector<std::uint8_t> run_keys;
    std::vector<int> run_sums;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (is_odd{}(values[i])) odd.push_back(values[i]);
      if (i == 0 || keys[i] != keys[i - 1]) {
        run_keys.push_back(keys[i]);
        run_sums.push_back(0);
      }
      run_sums.back() += values[i];
    }

    const gs::device_buffer on_keys(keys);
    const gs::device_buffer on_values(values);
    test::guarded_buffer<std::uint8_t> out(n);
    test::guarded_buffer<int> sums(n);
    const auto first = [](auto& buffer, index_t count) { return buffer.span().subspan(0, count); };
    CHECK_THAT(first(out, gs::copy_if(on_values, out, is_odd{})), test::equals(odd));
    CHECK_THAT(first(out, gs::unique(on_keys, out)), test::equals(run_keys));
    gs::fill(out, 9);
    const index_t runs = gs::reduce_by_key(on_keys, on_values, out, sums, gs::plus{});
    CHECK_THAT(first(out, runs), test::equals(run_keys));
    CHECK_THAT(first(sums, runs), test::equals(run_sums));
  }
}

TEST_CASE("unique compares only the elements that it was given") {
  const gs::device_buffer keys(std::vector{4, 4, 7, 7, 7, 4, 9});
  std::vector<by_pointee> pointers(7);
  for (std::size_t i = 0; i < pointers.size(); ++i) pointers[i] = {keys.data() + i};
  gs::device_buffer<by_pointee> out(7);
  REQUIRE(gs::unique(gs::device_buffer(pointers), out) == 4);
  CHECK(out.to_host()[3].key == keys.data() + 6);
}

TEST_CASE("A selection in chunks gives what one call does") {
  using byte = std::uint8_t;
  constexpr index_t n = 1000;
  const gs::device_buffer keys(test::random_data(3).integers<byte>(n, 2));
  gs::device_buffer<byte> whole(n);
  const index_t runs = gs::unique(keys, whole);
  const auto select = [&](index_t first, index_t size, byte* to, index_t* count) {
    gs::unique_into(keys.span().subspan(first, size), gs::span(to, size), count);
  };
  for (const index_t chunk : {7, 500, 999, 1000}) {
    CAPTURE(chunk);
    test::guarded_buffer<byte> out(n);
    gs::device_buffer<index_t> count(1);
    gs::detail::select_in_chunks<byte>(n, chunk, 1, out.data(), count.data(), select, {});
    CHECK(count.to_host()[0] == runs);
    CHECK_THAT(out, test::equals(whole));
  }
}

TEST_CASE("A foreign kernel that does not wait still sees a merge sort's result", "[waits]") {
  test::skip_unless_launches_overlap();
  for (const int n : {1 << 10, 1 << 15}) {  // one tile, and several
    const gs::device_buffer<int> in = scrambled(n);
    gs::device_buffer<int> out(n);
    test::check_neighbor_sees(out, numbers_below(n), [&](const gs::exec& on) {
      gs::sort(in, out, slowly_less{2000}, on);
    });
  }
}

// With CUB 2.8.0 to 3.0.2, this is how a merge kernel comes to read its partitions too soon.
TEST_CASE("Eight host threads sort by an order of their own at once", "[large]") {
  SKIP_UNLESS_GPU();
  const auto wrong_sorts = [](int n) {
    const gs::stream stream;
    const gs::device_buffer<int> in = scrambled(n);
    gs::device_buffer<int> out(n, stream);
    const std::vector<int> expected = numbers_below(n);
    int wrong = 0;
    for (int run = 1; run <= 1000; ++run) {
      gs::sort(in, out, slowly_less{}, stream);
      if (run % 50 == 0 && out.to_host() != expected) ++wrong;
    }
    return wrong;
  };
  std::vector<std::future<int>> threads;
  for (int n = 1 << 14; n <= 1 << 21; n *= 2)
    threads.push_back(std::async(std::launch::async, wrong_sorts, n));
  for (std::future<int>& thread : threads) CHECK(thread.get() == 0);
}

#if defined(CUB_VERSION) && CUB_VERSION < 300304
TEST_CASE("A CUB whose dependent launches are unsafe makes none in a merge sort") {
  const gs::stream stream;
  gs::device_buffer<int> keys = scrambled(1 << 16);
  cudaGraph_t graph = nullptr;
  gs::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  gs::sort(keys, slowly_less{}, stream);
  gs::check(cudaStreamEndCapture(stream, &graph));

  std::size_t count = 100;
  std::vector<cudaGraphNode_t> from(count);
  std::vector<cudaGraphNode_t> to(count);
  std::vector<cudaGraphEdgeData> edges(count);
#if CUDART_VERSION >= 13000
  gs::check(cudaGraphGetEdges(graph, from.data(), to.data(), edges.data(), &count));
#else
  gs::check(cudaGraphGetEdges_v2(graph, from.data(), to.data(), edges.data(), &count));
#endif
  gs::check(cudaGraphDestroy(graph));
  int overlapped = 0;
  for (std::size_t i = 0; i < count; ++i)
    overlapped += edges[i].type == cudaGraphDependencyTypeProgrammatic ? 1 : 0;
  CHECK(count >= 4);
  CHECK(overlapped <= 1);  // that of our own last kernel, which waits
}
#endif

TEST_CASE("histogram bins integers exactly, and keeps floats inside its last bin") {
  test::guarded_buffer<int> counts(std::vector{9, 9, 9});
  gs::histogram(gs::device_buffer(std::vector<std::int8_t>{-128, -6, -5, -2, -1, 1, 2, 4, 5}),
                counts, -5, 5);
  CHECK_THAT(counts, test::equals({2, 2, 2}));
  gs::histogram(gs::device_buffer<std::int8_t>(), counts, 0, 1);
  CHECK_THAT(counts, test::equals({0, 0, 0}));

  gs::device_buffer<std::uint64_t> wide(1000);
  const double just_under = std::nextafter(0.7, 0.0);
  gs::histogram(gs::device_buffer(std::vector<double>{NAN, -0.3, just_under, 0.7, -HUGE_VAL}), wide,
                -0.3, 0.7);
  std::vector<int> expected(1000);
  expected.front() = expected.back() = 1;
  CHECK_THAT(wide, test::equals(expected));
}

TEST_CASE("histogram puts a float on an edge in the bin above") {
  gs::device_buffer<int> counts(10);
  for (const double unit : {1.0, 0x1p1013, 0x1p-990}) {
    for (const int per_bin : {3, 49, 98, 103}) {
      CAPTURE(unit, per_bin);
      std::vector<double> samples;
      for (int i = -per_bin; i < 9 * per_bin; ++i) samples.push_back(i * unit);
      gs::histogram(gs::device_buffer(samples), counts, -per_bin * unit, 9 * per_bin * unit);
      CHECK_THAT(counts, test::equals(std::vector(10, per_bin)));
    }
  }
}

TEST_CASE("CUB's algorithms refuse what cannot work") {
  gs::device_buffer<std::uint8_t> bytes(300, 1);
  gs::device_buffer<std::uint8_t> fewer(299);
  gs::device_buffer<int> counts(300);
  CHECK_REFUSED(gs::sort(bytes, fewer), "sort", "300", "299");
  CHECK_REFUSED(gs::sort(bytes, bytes), "sort", "overlaps");
  CHECK_REFUSED(gs::sort(gs::strided(bytes.data(), 2, 0)), "sort", "stride 0");
  CHECK_REFUSED(gs::copy_if(bytes, fewer, is_odd{}), "copy_if", "300", "299");
  CHECK_REFUSED(gs::unique(bytes, bytes), "unique", "overlaps");
  CHECK_REFUSED(gs::unique_into(fewer, bytes, nullptr), "unique_into", "null");
  CHECK_REFUSED(gs::reduce_by_key(bytes, fewer, bytes, counts, gs::plus{}), "300 keys",
                "299 values");
  const gs::device_buffer<std::int8_t> samples(3);
  CHECK_REFUSED(gs::histogram(samples, counts, 5, 5), "histogram", "ascend");
  CHECK_REFUSED(gs::histogram(samples, gs::span<int>(), 0, 5), "histogram", "0 bins");
  CHECK_THAT(bytes, test::equals(std::vector(300, 1)));
}

TEST_CASE("Selections saturate a float in an integer output") {
  const gs::device_buffer in(std::vector<float>{300.25F, 300.5F, -900});
  const gs::device_buffer keys(std::vector{1, 1, 2});
  gs::device_buffer<int> out_keys(3);
  gs::device_buffer<std::int8_t> out(3);
  CHECK(gs::reduce_by_key(keys, in, out_keys, out, gs::plus{}) == 2);
  CHECK_THAT(out, test::equals({127, -128, 0}));
  CHECK(gs::unique(in, out) == 3);
  CHECK_THAT(out, test::equals({127, 127, -128}));
  CHECK(gs::copy_if(in, out, is_negative{}) == 1);
  CHECK_THAT(out, test::equals({-128, 127, -128}));
}

TEST_CASE("CUB's algorithms pass 2^32 elements", "[large]") {
  test::skip_unless_free(32);
  constexpr index_t n = (index_t{1} << 32) + 5;
  gs::device_buffer<std::uint8_t> keys(n, 1);
  gs::device_buffer<std::uint8_t> out(n);
  gs::fill(keys.span().subspan(0, 1), 2);
  gs::fill(keys.span().subspan(n - 2), 0);
  gs::sort(keys);
  CHECK(gs::argmax(keys) == gs::indexed<std::uint8_t>{2, n - 1});
  CHECK(gs::copy_if(keys, out, is_odd{}) == n - 3);
  CHECK(gs::unique(keys, out) == 3);

  gs::device_buffer<int> most(n, gs::uninitialized);
  CHECK(gs::reduce_by_key(keys, keys, out, most, gs::maximum{}) == 3);
  CHECK_THAT(most.span().subspan(0, 3), test::equals({0, 1, 2}));
  gs::device_buffer<index_t> counts(3);
  gs::histogram(keys, counts, 0, 3);
  CHECK_THAT(counts, test::equals(std::vector<index_t>{2, n - 3, 1}));
}
