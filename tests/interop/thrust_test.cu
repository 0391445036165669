#include "support/data.hpp"
#include "support/gpu.hpp"
#include "support/resource.hpp"

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/algorithm/scan.cuh>
#include <gridstride/algorithm/transform.cuh>
#include <gridstride/algorithm/transpose.cuh>
#include <gridstride/interop/thrust.cuh>
#include <gridstride/runtime/copy.hpp>

#include <cuda_fp16.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>
#include <thrust/reverse.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/universal_vector.h>

namespace {

struct squared {
  __host__ __device__ int operator()(int x) const { return x * x; }
};

struct product_of_pair {
  template <class Pair>
  __host__ __device__ int operator()(const Pair& pair) const {
    return thrust::get<0>(pair) * thrust::get<1>(pair);
  }
};

template <class R>
concept has_thrust_begin = requires(R&& r) { gs::thrust_begin(std::forward<R>(r)); };
static_assert(has_thrust_begin<gs::span<int>> && !has_thrust_begin<gs::device_buffer<int>>);
static_assert(gs::output_range<thrust::universal_vector<int>> &&
              !gs::output_range<const thrust::device_vector<int>>);

}  // namespace

TEST_CASE("Thrust's vectors are ranges and hold matrices") {
  thrust::device_vector<int> in(6);
  thrust::device_vector<int> out(6);
  thrust::sequence(in.begin(), in.end(), 1);
  CHECK(gs::sum(in) == 21);
  gs::transpose(gs::row_major(in, 2, 3), gs::row_major(out, 3, 2));
  CHECK(gs::to_host(out) == std::vector{1, 4, 2, 5, 3, 6});
  gs::inclusive_scan(gs::range(in.cbegin() + 3, in.cend()), gs::range(out.data(), out.data() + 3),
                     gs::plus{});
  CHECK_THAT(gs::view_of(out), test::equals({4, 9, 15, 5, 3, 6}));
  CHECK_REFUSED(gs::copy(gs::range(in.begin(), in.end() - 1), gs::range(in.begin() + 1, in.end())),
                "overlaps");
  gs::copy_async(gs::row_major(in, 2, 1, 3), gs::row_major(out, 2, 1));
  CHECK(gs::to_host(out)[1] == 4);
  CHECK(gs::sum(thrust::device_vector<int>()) == 0);
  CHECK(gs::range(in.end(), in.end()).empty());
}

TEST_CASE("Thrust's fancy iterators are inputs and outputs") {
#if defined(__NVCC__) && CUDART_VERSION < 12060
  SKIP("this nvcc miscompiles them in a static function, for Thrust's own algorithms too");
#endif
  constexpr int n = 20000;
  const auto counting = thrust::make_counting_iterator(0);
  const auto twos = thrust::make_constant_iterator(2);
  const auto squares = thrust::make_transform_iterator(counting, squared{});
  CHECK(gs::sum(gs::range(squares, squares + n)) == index_t{n - 1} * n * (2 * n - 1) / 6);
  CHECK(gs::dot(gs::range(counting, counting + n), gs::range(twos, twos + n)) == n * (n - 1));

  thrust::device_vector<int> out(n);
  gs::exclusive_scan(gs::range(twos, twos + n), gs::range(out.rbegin(), out.rend()), 1, gs::plus{});
  CHECK(gs::argmax(gs::range(out.rbegin(), out.rend())) == gs::indexed<int>{2 * n - 1, n - 1});

  const auto pairs = thrust::make_zip_iterator(thrust::make_tuple(counting, out.rbegin()));
  gs::device_buffer<int> products(4);
  gs::transform(gs::range(pairs, pairs + 4), products, product_of_pair{});
  CHECK_THAT(products, test::equals({0, 3, 10, 21}));
}

TEST_CASE("An iterator's proxy stands for a 16-bit float") {
  thrust::device_vector<__half> halves(3);
  const auto backwards = gs::range(halves.rbegin(), halves.rend());
  gs::copy(gs::device_buffer(std::vector{1, 2, 3}), backwards);
  gs::inclusive_scan(backwards, backwards, gs::plus{});
  CHECK_THAT(gs::view_of(halves), test::equals({6, 3, 1}));
}

TEST_CASE("Thrust's algorithms take our ranges, stream and scratch") {
  const gs::stream stream;
  test::counting_resource resource;
  const auto policy = gs::thrust_policy({stream, resource});
  gs::device_buffer<int> buffer(6, stream);
  const auto odd = gs::computed<int>(6, [] __device__(index_t i) { return int(2 * i + 1); });
  thrust::inclusive_scan(policy, gs::thrust_begin(odd), gs::thrust_end(odd),
                         gs::thrust_begin(buffer));
  const auto every_other = gs::strided(buffer.data(), 3, 2);
  thrust::reverse(policy, gs::thrust_begin(every_other), gs::thrust_end(every_other));
  CHECK_THAT(buffer, test::equals({25, 4, 9, 16, 1, 36}));
  CHECK(thrust::reduce(policy, gs::thrust_begin(buffer), gs::thrust_end(buffer)) == 91);
  CHECK((resource.peak > 0 || gs::emulated));
  CHECK(resource.live == 0);
}

TEST_CASE("A Thrust algorithm on our policy does not wait for a busy stream", "[waits]") {
  SKIP_UNLESS_GPU();
  gs::device_buffer<int> ones(1 << 20, 1);
  const auto scan = [&](const gs::exec& on) {
    thrust::inclusive_scan(gs::thrust_policy(on), gs::thrust_begin(ones), gs::thrust_end(ones),
                           gs::thrust_begin(ones), gs::maximum{});
  };
  scan({});  // CUDA may wait when it first loads a kernel
  CHECK_FALSE(test::waits_for_its_stream(scan));
}
