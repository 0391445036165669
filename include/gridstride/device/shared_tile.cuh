// A matrix tile in shared memory, and coalesced copies to and from it.
#pragma once

#include <gridstride/core/element.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/number.hpp>
#include <gridstride/device/detail/tile_cells.cuh>
#include <gridstride/device/rank.cuh>

#include <cstddef>
#include <type_traits>

namespace gridstride {

/// Declare it `__shared__`; its contents start undefined. A row takes an odd number of banks (or of
/// elements, if they are larger), so neither rows nor columns have bank conflicts. The emulator
/// checks each index.
template <element T, int Rows, int Cols>
  requires(Rows > 0 && Cols > 0)
class shared_tile {
  static constexpr int per_bank = 4 % sizeof(T) == 0 ? static_cast<int>(4 / sizeof(T)) : 1;
  static constexpr int pitch = (detail::ceil_div(Cols, per_bank) | 1) * per_bank;

 public:
  using value_type = T;

  [[nodiscard]] __host__ __device__ static constexpr int rows() { return Rows; }
  [[nodiscard]] __host__ __device__ static constexpr int cols() { return Cols; }

  __device__ T& operator()(detail::any_index r, detail::any_index c) {
    return reinterpret_cast<T*>(bytes_)[offset(r, c)];
  }
  __device__ const T& operator()(detail::any_index r, detail::any_index c) const {
    return reinterpret_cast<const T*>(bytes_)[offset(r, c)];
  }

 private:
  __device__ static int offset(index_t r, index_t c) {
    detail::require(r >= 0 && r < Rows && c >= 0 && c < Cols, "shared_tile", "(", r, ", ", c,
                    ") is outside ", Rows, "x", Cols);
    return static_cast<int>(r) * pitch + static_cast<int>(c);
  }

  alignas(T) unsigned char bytes_[detail::bytes_of<T>(Rows * pitch)];
};

/// Sets `t(r, c)` to `m(r0 + r, c0 + c)`, or to `fill` where that is outside `m`, on any side.
/// Every thread of the block calls it; it has a barrier before and after.
template <int Threads = detail::any_block_size, class T, int Rows, int Cols, matrix M,
          detail::converts_to<T> Fill = T>
__device__ void load_tile(shared_tile<T, Rows, Cols>& t, const M& m, detail::any_index r0,
                          detail::any_index c0, const Fill& fill = Fill{}) {
  detail::require_block_size<Threads>("load_tile");
  __syncthreads();
  detail::for_each_cell<Rows, Cols, detail::runs_along_rows<M>, Threads>(
      detail::thread_rank(), [&](int r, int c) {
        t(r, c) = detail::contains(m, r0 + r, c0 + c) ? detail::convert<T>(m(r0 + r, c0 + c))
                                                      : detail::convert<T>(fill);
      });
  __syncthreads();
}

/// Sets `m(r0 + r, c0 + c)` to `t(r, c)` wherever that is inside `m`. Every thread of the block
/// calls it; it has a barrier before and after.
template <int Threads = detail::any_block_size, class T, int Rows, int Cols, stored_matrix M>
__device__ void store_tile(const shared_tile<T, Rows, Cols>& t, const M& m, detail::any_index r0,
                           detail::any_index c0) {
  detail::require_writable<M>();
  detail::require_block_size<Threads>("store_tile");
  __syncthreads();
  detail::for_each_cell<Rows, Cols, M::is_row_major, Threads>(
      detail::thread_rank(), [&](int r, int c) {
        if (detail::contains(m, r0 + r, c0 + c))
          m(r0 + r, c0 + c) = detail::convert<typename M::value_type>(t(r, c));
      });
  __syncthreads();
}

}  // namespace gridstride
