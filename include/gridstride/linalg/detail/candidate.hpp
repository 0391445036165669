// What dispatch asks of the plans, and what they answer.
#pragma once

#include <gridstride/core/detail/cache_geometry.hpp>
#include <gridstride/core/index.hpp>
#include <gridstride/linalg/detail/cost_model.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace gridstride::detail {

/// All that the choice of a kernel may depend on, and so the key under which a choice is cached.
struct gemm_request {
  struct operand {
    bool k_major;
    bool is_repeated;  // one matrix serves the whole batch
    bool is_packed;    // no gap lies between its stored rows
    int alignment;     // of every stored row, in bytes, up to a cache line
    [[nodiscard]] bool is_aligned() const { return alignment >= 16; }
    bool operator==(const operand&) const = default;
  };

  [[nodiscard]] double outputs() const {
    return as_real(is_grouped ? 1 : batches) * as_real(m) * as_real(n);
  }
  [[nodiscard]] double a_bytes() const { return operand_bytes(a, m); }
  [[nodiscard]] double b_bytes() const { return operand_bytes(b, n); }
  [[nodiscard]] double operand_bytes(const operand& x, index_t extent) const {
    return as_real(x.is_repeated ? 1 : batches) * as_real(extent) * as_real(k) * input_bytes;
  }

  bool operator==(const gemm_request&) const = default;

  index_t batches;
  index_t m;
  index_t n;
  index_t k;
  operand a;
  operand b;
  int c_alignment;
  bool is_complex;
  bool batch_invariant;
  bool may_split_k;
  bool stores_c;      // or else it is folded
  bool has_function;  // of the user's, for each output
  bool is_grouped;    // whether the batches divide the `m` rows among them
  int input_bytes;
  int accumulator_bytes;
  int output_bytes;
  int device;
  int sms;
  int shared_bytes;  // the most that a block can have
};

/// How a kernel is launched. Sizes are in elements of C and of K.
struct gemm_config {
  [[nodiscard]] int multicast() const { return multicast_m * multicast_n; }
  [[nodiscard]] int cluster() const { return multicast() * (splits_in_cluster ? splits : 1); }

  /// As in `wgmma_128x208x64_multicast2x1`.
  [[nodiscard]] std::string name() const {
    return message(family, tile_m == 0 ? "" : message("_", tile_m, "x", tile_n, "x", tile_k),
                   variant, ping_pong ? "_pingpong" : "",
                   multicast() == 1 ? "" : message("_multicast", multicast_m, "x", multicast_n),
                   splits == 1 ? "" : message("_split", splits),
                   splits_in_cluster ? "_cluster" : "", staging);
  }

  const char* family;
  const char* variant = "";
  const char* staging = "";
  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  int row_step = 0;     // the rows by which a short tile's time falls, or 0 if it does not
  int multicast_m = 1;  // the blocks of a cluster, which share tiles of A and B
  int multicast_n = 1;
  int splits = 1;
  bool splits_in_cluster = false;
  bool ping_pong = false;
  bool is_store_bound = false;  // K is so short that writing C takes most of the time
  int stages = 2;
  int consumers = 1;         // warpgroups
  int epilogue_buffers = 1;  // of each warp
  int shared_bytes = 0;
  int resident_blocks = 0;  // on the whole device
};

/// How a family of kernels divides a product.
enum class plan_kind {
  tiled,    // into tiles of C, on the tensor cores
  swapped,  // the same, but a warp has columns of C and not rows
  simt,     // into tiles of C, on the CUDA cores
  boxed,    // into boxes of short sides, whose outputs pass through shared memory
  thin,     // along K, for an output with a short side
};

/// Price decides only within a rank.
enum class gemm_rank { preferred, ordinary, last_resort };

/// One way to run a request.
struct gemm_choice {
  gemm_config config;
  std::size_t scratch_bytes = 0;
  int plan = 0;  // its place in dispatch's list
  double nanoseconds = 0;
};

struct gemm_candidate : gemm_choice {
  /// What candidates of one rank are compared by.
  [[nodiscard]] double price() const { return nanoseconds * handicap; }

  cost_row row{};
  cost_terms terms{};
  gemm_rank rank = gemm_rank::ordinary;
  bool on_tensor_cores = false;
  bool may_stand_in = true;  // for a plan that gets no scratch, or whose work the device declines
  double function_nanoseconds = 0;  // which the weights, being fitted with no function, leave out
  double handicap = 1;
};

/// `precision::tf32` and `split` must not be slower than `ieee`, so their kernels have to win by
/// more than the cost model can be wrong.
inline constexpr double relaxed_precision_handicap = 1.15;

using candidate_list = std::vector<gemm_candidate>;

}  // namespace gridstride::detail
