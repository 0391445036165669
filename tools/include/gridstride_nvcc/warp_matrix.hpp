// A matrix whose elements are spread over the lanes of a warp, and the warp operations on it. It is
// C++17.
#pragma once

#include <gridstride/emulator/detail/this_thread.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdio>

namespace gridstride::detail::emulator::warp_matrix {

/// Which lane holds which element. The matrix is cut into tiles of 8 rows, numbered down and then
/// across. Four lanes share a row of a tile, and each holds `run` neighbouring elements of it.
template <int row_count, int column_count, int run>
struct spread {
  static constexpr int rows = row_count;
  static constexpr int columns = column_count;
  static constexpr int count = rows * columns / warpSize;  // in each lane

  static constexpr int row(int lane, int i) { return lane / 4 + i / run % (rows / 8) * 8; }
  static constexpr int column(int lane, int i) {
    return lane % 4 * run + i % run + i / run / (rows / 8) * 4 * run;
  }
};

[[noreturn]] inline void fail(const char* operation, const char* reason,
                              cudaError_t code = cudaErrorLaunchFailure) {
  char text[200];
  std::snprintf(text, sizeof text, "wmma::%s: %s", operation, reason);
  this_thread::fail(text, code);
}

inline const lane_values& gather_all(const char* operation, std::uint64_t value, site where) {
  const lane_values& values = this_thread::warp_gather(operation, ~0U, value, where);
  if (values.lanes != ~0U) fail(operation, "all 32 lanes of the warp must take part");
  return values;
}

/// Calls `access(i, element)` for each of this lane's elements in memory. The warp meets before and
/// after, so that the whole matrix is accessed at one point in the program, as on a GPU. Each lane
/// makes its own accesses, so that sanitizers see them.
template <class Spread, class Stored, class Access>
void access_matrix(const char* operation, Stored* memory, unsigned ldm, bool is_row_major,
                   site where, Access access) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  if (gather_all(operation, address, where)[0] != address)
    fail(operation, "the lanes pass different pointers");
  if (ldm * sizeof(Stored) % 16 != 0)
    fail(operation, "ldm must be a multiple of 16 bytes", cudaErrorMisalignedAddress);
  // The host compiler aligns a shared array in its own way, which says nothing about a GPU.
  if (address % 16 != 0 && this_thread::space_of(memory) == address_space::global)
    fail(operation, "the pointer is not aligned", cudaErrorMisalignedAddress);

  const int lane = this_thread::lane();
  const std::ptrdiff_t row_stride = is_row_major ? ldm : 1;
  const std::ptrdiff_t column_stride = is_row_major ? 1 : ldm;
  for (int i = 0; i < Spread::count; ++i)
    access(i, memory[Spread::row(lane, i) * row_stride + Spread::column(lane, i) * column_stride]);

  const std::uint64_t layout = std::uint64_t{ldm} << 1 | (is_row_major ? 1U : 0U);
  if (gather_all(operation, layout, where)[0] != layout)
    fail(operation, "the lanes pass different values of ldm or different layouts");
}

template <class Fragment, class Stored>
void load(Fragment& part, const Stored* memory, unsigned ldm, bool is_row_major, site where) {
  using of_part = typename Fragment::spread;
  access_matrix<of_part>("load_matrix_sync", memory, ldm, is_row_major, where,
                         [&](int i, const Stored& element) { part.x[i] = element; });
  for (int i = of_part::count; i < Fragment::num_elements; ++i)
    part.x[i] = part.x[i - of_part::count];
}

template <class Fragment, class Stored>
void store(Stored* memory, const Fragment& part, unsigned ldm, bool is_row_major, site where) {
  access_matrix<typename Fragment::spread>("store_matrix_sync", memory, ldm, is_row_major, where,
                                           [&](int i, Stored& element) { element = part.x[i]; });
}

/// One lane's elements of A, of the transpose of B, and of their product.
template <class Real, class SpreadA, class SpreadB, class SpreadC>
class product_share {
 public:
  /// The first lane to resume multiplies for the whole warp, while the others are still suspended.
  void multiply(site where) {
    const lane_values& shares =
        gather_all("mma_sync", reinterpret_cast<std::uintptr_t>(this), where);
    if (!is_done_) multiply_all(shares.of_lane);
  }

  Real a[SpreadA::count];
  Real b[SpreadB::count];
  Real product[SpreadC::count];

 private:
  /// The shares stand for registers, so ThreadSanitizer must not see one lane reach into another's.
  __attribute__((no_sanitize("thread"))) static void multiply_all(const std::uint64_t* shares) {
    constexpr int depth = SpreadA::columns;
    Real whole_a[SpreadC::rows][depth];
    Real whole_b[depth][SpreadC::columns];
    for (int lane = 0; lane < warpSize; ++lane) {
      const auto* const share = reinterpret_cast<const product_share*>(shares[lane]);
      for (int i = 0; i < SpreadA::count; ++i)
        whole_a[SpreadA::row(lane, i)][SpreadA::column(lane, i)] = share->a[i];
      for (int i = 0; i < SpreadB::count; ++i)
        whole_b[SpreadB::column(lane, i)][SpreadB::row(lane, i)] = share->b[i];
    }

    Real whole[SpreadC::rows][SpreadC::columns]{};
    for (int row = 0; row < SpreadC::rows; ++row) {
      for (int i = 0; i < depth; ++i) {
        for (int column = 0; column < SpreadC::columns; ++column)
          whole[row][column] += whole_a[row][i] * whole_b[i][column];
      }
    }

    for (int lane = 0; lane < warpSize; ++lane) {
      auto* const share = reinterpret_cast<product_share*>(shares[lane]);
      for (int i = 0; i < SpreadC::count; ++i)
        share->product[i] = whole[SpreadC::row(lane, i)][SpreadC::column(lane, i)];
      share->is_done_ = true;
    }
  }

  bool is_done_ = false;
};

}  // namespace gridstride::detail::emulator::warp_matrix
