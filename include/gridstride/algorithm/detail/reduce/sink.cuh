// Where the kernels that reduce rows put their results.
#pragma once

#include <gridstride/core/number.hpp>
#include <gridstride/core/operators.hpp>
#include <gridstride/core/span.hpp>
#include <gridstride/device/detail/vector.cuh>

#include <cstdint>
#include <cstring>

namespace gridstride::detail {

template <class Out, class T>
__device__ __forceinline__ void store_result(const Out& out, index_t i, const T& result) {
  out[i] = convert<typename Out::value_type>(result);
}

/// Stores the padding too. L2 would have to read from memory the bytes that are never written.
template <class T>
  requires(sizeof(T) <= 8)
__device__ __forceinline__ void store_result(span<indexed<T>> out, index_t i,
                                             const indexed<T>& result) {
  std::uint64_t words[2] = {0, static_cast<std::uint64_t>(result.index)};
  memcpy(words, static_cast<const void*>(&result.value), sizeof(T));
  auto* const to = reinterpret_cast<std::uint64_t*>(&out[i]);
  if (arch::is_aligned(to, widest_access)) return store_vector<2>(to, words);
  store_vector<1>(to, words);
  store_vector<1>(to + 1, words + 1);
}

/// Stores the fold of a chunk of a row: as the row's result, or as a partial result if rows are
/// split.
template <class Reduction, class Out>
struct row_sink {
  using accumulator = typename Reduction::accumulator;

  __device__ __forceinline__ void put(Reduction& r, index_t row, index_t chunk,
                                      const accumulator& total) const {
    if (partials == nullptr) store_result(out, row, r.finish(total));
    else partials[row * row_stride + chunk * chunk_stride] = total;
  }

  Out out;
  accumulator* partials = nullptr;
  index_t row_stride = 0;
  index_t chunk_stride = 0;
};

}  // namespace gridstride::detail
