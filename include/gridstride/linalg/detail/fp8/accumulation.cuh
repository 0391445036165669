// How products of 8-bit floats are summed. The tensor cores keep only about 14 bits of such a sum,
// and truncate it. So each K tile starts afresh, and is promoted: added to a true float total.
#pragma once

#include <gridstride/arch/wgmma.cuh>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/core/detail/fast_divisor.hpp>
#include <gridstride/device/detail/accumulators.cuh>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/linalg/detail/accumulation.cuh>

#include <cstddef>

namespace gridstride::detail {

/// What both policies share.
struct promotion {
  static constexpr int sets = 1;
  static constexpr int restarted_sets = 1;
  static constexpr int register_sets = 2;
  __host__ __device__ static constexpr int b_slice(int /*set*/, int a) { return a; }

  template <class Set>
  struct state {
    template <class Policy>
    __device__ __forceinline__ void begin(const Policy& /*policy*/,
                                          const output_window<int>& /*warp*/, int /*lane*/,
                                          int /*k_tile*/) {
      total = set[0] = {};  // or ptxas keeps the undefined registers of every width alive
    }

    __device__ void during_k_tile(int /*next_k_tile*/) {}

    /// Whether B's scales, if it has any, take the fast path. A main loop may test this once and
    /// pass it as `IsUsual`, which takes the branch out of `after_k_tile`.
    __device__ static constexpr bool is_usual() { return true; }

    template <int Cols, bool IsUsual = false>
    __device__ __forceinline__ void after_k_tile() {
      promote<Cols>([&](int i) { return add(total[i], set[0][i]); });
    }

    template <class Policy>
    __device__ __forceinline__ const Set& finish(const Policy& /*policy*/,
                                                 const output_window<int>& /*warp*/, int /*lane*/) {
      return total;
    }

    /// Sets each total in the first `Cols` columns to `updated(i)`.
    template <int Cols, class Updated>
    __device__ __forceinline__ void promote(Updated updated) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Set::count; ++i) {
        if (Set::col(i) < Cols) total.words[i] = __float_as_uint(updated(i));
      }
      arch::fence_operands<Cols / 2>(total.words);  // or they would sink below the next wgmma
    }

    Set set[sets];
    Set total;
  };
};

struct promoted_accumulation : promotion {
  [[nodiscard]] promoted_accumulation transposed() const { return *this; }
};

/// The scales of A, or of the transpose of B. An operand with no `data` has a scale of 1.
struct operand_scales {
  static constexpr int k_tile = swizzle_row_bytes;

  /// Where the scales of row `mn` start. A row past the edge has those of the last.
  [[nodiscard]] __device__ __forceinline__ int row_offset(int batch, int mn) const {
    return batch * batch_stride + block.divide(lesser(mn, last)).quotient * mn_stride;
  }

  [[nodiscard]] __device__ __forceinline__ int k_offset(int index) const {
    return k_tiles.divide(index).quotient * k_stride;
  }

  const float* data = nullptr;
  int batch_stride = 0;
  int mn_stride = 0;
  int k_stride = 0;
  fast_divisor<int> block = 1 << 30;
  fast_divisor<int> k_tiles = 1;  // in a block
  int last = 0;
};

/// Block scales ride on the promotion: `total += a_scale * b_scale * partial`.
struct block_scaled_accumulation : promotion {
  /// Where B's blocks are multiples of this wide, as usual, a lane has one scale for so many
  /// columns.
  static constexpr int strip = 64;

  [[nodiscard]] block_scaled_accumulation transposed() const { return {{}, cols, rows}; }

  /// A warp has a scale for each of its rows, and then for each strip. Each lane loads one of
  /// those, a K tile ahead, and shuffles hand them out. That is few enough instructions to hide
  /// behind the products. Any more would leave the tensor cores idle.
  template <class Set>
  class state : public promotion::state<Set> {
    static constexpr int warp_rows = Set::groups * mma_rows;
    static constexpr int lane_rows = 2 * Set::groups;
    static constexpr int strips = ceil_div(Set::cols, strip);
    static constexpr int loads = ceil_div(warp_rows + strips, warp_size);

   public:
    __device__ __forceinline__ void begin(const block_scaled_accumulation& policy,
                                          const output_window<int>& warp, int lane, int k_tile) {
      this->total = this->set[0] = {};
      policy_ = &policy;
      batch_ = warp.batch;
      col_ = warp.col + Set::lane_col(lane);
      lane_row_ = Set::lane_row(lane);
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < loads; ++i) {
        const int place = i * warp_size + lane;
        const bool is_row = place < warp_rows;
        const int mn =
            is_row ? warp.row + (Set::row(place / mma_rows * Set::per_group) + place % mma_rows)
                   : warp.col + lesser(place - warp_rows, strips - 1) * strip;
        operand_scales& source = sources_[i];
        source = is_row ? policy.rows : policy.cols;
        if (source.data != nullptr) source.data += source.row_offset(batch_, mn);
        loaded_[i] = 1;
      }
      load(k_tile);
    }

    __device__ __forceinline__ void during_k_tile(int next_k_tile) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < lane_rows + strips; ++i) {
        const int place = i < lane_rows ? i * (mma_rows / 2) : warp_rows + i - lane_rows;
        scales_[i] = __shfl_sync(~0U, loaded_[place / warp_size],
                                 place % warp_size + (i < lane_rows ? lane_row_ : 0));
      }
      k_tile_ = loaded_k_tile_;
      load(next_k_tile);
    }

    [[nodiscard]] __device__ bool is_usual() const {
      return policy_->cols.block.value() % strip == 0;
    }

    template <int Cols, bool IsUsual = false>
    __device__ __forceinline__ void after_k_tile() {
      const operand_scales& b = policy_->cols;
      const auto scaled_by = [&](int i, float of_col) {
        const float scale = multiply(scales_[i / Set::per_group * 2 + i / 2 % 2], of_col);
        return multiply_add(scale, this->set[0][i], this->total[i]);
      };
      if (IsUsual || is_usual()) {
        this->template promote<Cols>(
            [&](int i) { return scaled_by(i, scales_[lane_rows + Set::col(i) / strip]); });
      } else {
        const int col =
            arch::computed_once(col_ + k_tile_) - k_tile_;  // or the loop would keep every offset
        this->template promote<Cols>([&](int i) {
          return scaled_by(i,
                           b.data[b.k_offset(k_tile_) + b.row_offset(batch_, col + Set::col(i))]);
        });
      }
    }

   private:
    __device__ __forceinline__ void load(int k_tile) {
      loaded_k_tile_ = k_tile;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < loads; ++i) {
        const int offset = arch::computed_once(sources_[i].k_offset(k_tile));  // or it would branch
        if (sources_[i].data != nullptr) loaded_[i] = sources_[i].data[offset];
      }
    }

    const block_scaled_accumulation* policy_;
    int batch_;
    int col_;
    int lane_row_;
    int k_tile_;
    int loaded_k_tile_;
    operand_scales sources_[static_cast<std::size_t>(loads)];  // each starts at the lane's own row
    float loaded_[static_cast<std::size_t>(loads)];
    float scales_[static_cast<std::size_t>(lane_rows +
                                           strips)];  // the lane's rows', then the strips'
  };

  operand_scales rows;
  operand_scales cols;
};

}  // namespace gridstride::detail
