// GEMM on the tensor cores of sm_80 and later: cp.async fills a ring of stages, ldmatrix moves
// slices of them into registers, and mma.sync multiplies those.
#pragma once

#include <gridstride/arch/async_copy.cuh>
#include <gridstride/arch/mma.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/linalg/tensor_output.cuh>
#include <gridstride/linalg/tensor_panel.cuh>
#include <gridstride/linalg/tensor_plan.cuh>
#include <gridstride/linalg/tensor_split.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

template <class Problem, int M, int N>
struct mma_tiling {
  static constexpr int m = M;
  static constexpr int n = N;
  using a = a_panel<Problem, M>;
  using b = b_panel<Problem, N>;

  // Shared memory's bandwidth is the limit, so a warp takes as much as its registers hold, while
  // that leaves a warp for each of the SM's four schedulers.
  static constexpr int warp_m = M * N >= 4 * 64 * 64 ? 64 : 32;
  static constexpr int warp_n = M * N >= 4 * 32 * 64 ? 64 : 32;
  static constexpr int threads = M / warp_m * (N / warp_n) * warp_size;
  using sums = warp_sums<warp_m / slab_rows, warp_n, slab_rows>;

  // Three stages of 128x128 fit the 99 KiB of the smallest GPUs that have these instructions.
  static constexpr int stages = 3;
  static constexpr int stage_bytes = a::bytes + b::bytes;
  static constexpr int shared_bytes = stages * stage_bytes;

  // As against wgmma on the same GPU.
  static constexpr double speed = 0.6;
};

/// A thread's share of the copies that bring an operand's panels into shared memory.
template <class Panel, int Threads>
class panel_copier {
  using T = typename Panel::element;
  static constexpr int lines_per_pass = Threads / line_chunks;
  static constexpr int passes = Panel::lines / lines_per_pass;
  static constexpr int copies = Panel::strips * passes;

 public:
  /// `first` is the tile's first row of A or column of B.
  __device__ panel_copier(row_major_view<const T> stored, int first, int step) : stored_(stored) {
    const int line = thread_x() / line_chunks;
    const int chunk = thread_x() % line_chunks;
    const auto corner = Panel::corner_of(first, step);
    const int row = corner.row + line;
    const int col = corner.col + chunk * per_chunk<T>;
    rows_left_ = static_cast<int>(stored.rows()) - row;
    cols_left_ = static_cast<int>(stored.cols()) - col;
    from_ = row * stored.ld() + col;
    to_ = swizzled(line, chunk * chunk_bytes);
  }

  /// Copies the panel `ahead` steps on, with zeros for all that is outside the operand.
  __device__ __forceinline__ void copy_padded(std::byte* panel, int ahead) const {
    const auto corner = Panel::corner_of(0, ahead);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < copies; ++i) {
      const int r = corner.row + row(i);
      const int c = corner.col + col(i);
      const int count = r < rows_left_ ? greater(lesser(cols_left_ - c, per_chunk<T>), 0) : 0;
      arch::copy_async_padded(panel + to_ + place(i),
                              stored_.data() + (count > 0 ? from_ + r * stored_.ld() + c : 0),
                              count * static_cast<int>(sizeof(T)));
    }
  }

  /// If `wanted`, does one of `parts` of the copy of the next panel, which must not be the last
  /// along K. What this leaves stale, or reads from a row's padding, reaches no sum that is stored.
  __device__ __forceinline__ void copy_next(std::byte* panel, bool wanted, int part, int parts) {
    const int left = !wanted ? 0 : Panel::along_k ? rows_left_ : cols_left_;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < copies; ++i) {
      if (i * parts / copies != part) continue;
      arch::copy_async<chunk_bytes>(panel + to_ + place(i),
                                    stored_.data() + from_ + row(i) * stored_.ld() + col(i),
                                    (Panel::along_k ? row(i) : col(i)) < left);
    }
    if (part == parts - 1) from_ += per_line<T> * (Panel::along_k ? 1 : stored_.ld());
  }

 private:
  // From the thread's first copy to its copy `i`.
  __device__ static constexpr int row(int i) { return i % passes * lines_per_pass; }
  __device__ static constexpr int col(int i) { return i / passes * per_line<T>; }
  __device__ static constexpr int place(int i) { return i * lines_per_pass * line_bytes; }

  row_major_view<const T> stored_;
  index_t from_;
  int to_;
  int rows_left_;
  int cols_left_;
};

/// One slice of K of a warp's `Extent` rows of A or columns of B, in registers, in groups of 16.
template <class Panel, int Extent, bool IsA>
struct panel_slice {
  __device__ __forceinline__ void load(const std::byte* panel, int first, int slice, int lane) {
    // Of the four matrices, mma wants A's in order of rows first and B's in order of K first.
    const int half = IsA ? lane / 8 % 2 : lane / 16;
    const int k_half = IsA ? lane / 16 : lane / 8 % 2;
    GRIDSTRIDE_UNROLL
    for (int g = 0; g < Extent / 16; ++g) {
      const int place = Panel::along_k
                            ? (first + g * 16 + half * 8) * line_bytes +
                                  swizzled(lane % 8, slice * slice_bytes + k_half * chunk_bytes)
                            : first / 64 * Panel::strip_bytes +
                                  (slice * 16 + k_half * 8) * line_bytes +
                                  swizzled(lane % 8, (first % 64 + g * 16 + half * 8) * 2);
      arch::load_matrices<!Panel::along_k>(groups[g], panel + place);
      if constexpr (std::same_as<typename Panel::element, float>) {
        for (std::uint32_t& x : groups[g]) x = arch::round_to_tf32(x);
      }
    }
  }

  std::uint32_t groups[static_cast<std::size_t>(Extent / 16)][4];
};

/// A warp's operands for one slice of K.
template <class Tiling>
struct mma_operands {
  /// `row` and `col` are the warp's first, in the tile.
  __device__ __forceinline__ void load(const std::byte* stage, int row, int col, int slice,
                                       int lane) {
    a.load(stage, row, slice, lane);
    b.load(stage + Tiling::a::bytes, col, slice, lane);
  }

  /// Goes back and forth over the columns, so that each mma shares an operand with the one before.
  __device__ __forceinline__ void multiply_into(typename Tiling::sums& sums) const {
    constexpr int across = Tiling::warp_n / 8;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Tiling::sums::groups; ++i) {
      GRIDSTRIDE_UNROLL
      for (int turn = 0; turn < across; ++turn) {
        const int j = i % 2 == 0 ? turn : across - 1 - turn;
        const std::uint32_t* column = &b.groups[j / 2][j % 2 * 2];
        arch::mma<typename Tiling::a::element>(&sums.bits[(i * across + j) * 4], a.groups[i],
                                               column[0], column[1]);
      }
    }
  }

  panel_slice<typename Tiling::a, Tiling::warp_m, true> a;
  panel_slice<typename Tiling::b, Tiling::warp_n, false> b;
};

/// Sums a job. Its last step, the only one that may be ragged, goes first, so that the loop has no
/// check on K. `row` and `col` are the warp's first, in the tile.
template <class Tiling, class Problem>
__device__ __forceinline__ void mma_main_loop(const Problem& p, const tensor_job& job, int row,
                                              int col, int lane, typename Tiling::sums& sums) {
  constexpr int stages = Tiling::stages;
  const auto stage = [](int i) { return dynamic_shared<std::byte>() + i * Tiling::stage_bytes; };
  panel_copier<typename Tiling::a, Tiling::threads> a(as_stored(p.a[job.batch]), job.row,
                                                      job.first_step);
  panel_copier<typename Tiling::b, Tiling::threads> b(as_stored(p.b[job.batch]), job.col,
                                                      job.first_step);
  const auto copy_next = [&](int into, bool wanted, int part, int parts) {
    a.copy_next(stage(into), wanted, part, parts);
    b.copy_next(stage(into) + Tiling::a::bytes, wanted, part, parts);
    if (part == parts - 1) arch::commit_copies();
  };
  const auto await_stage = [] {
    arch::wait_copies<stages - 2>();
    __syncthreads();
  };

  a.copy_padded(stage(0), job.steps - 1);
  b.copy_padded(stage(0) + Tiling::a::bytes, job.steps - 1);
  arch::commit_copies();
  GRIDSTRIDE_UNROLL
  for (int i = 1; i < stages - 1; ++i) copy_next(i, i < job.steps, 0, 1);
  await_stage();

  // While one slice is multiplied, the next is loaded and part of a later step is copied.
  mma_operands<Tiling> operands[2];
  operands[0].load(stage(0), row, col, 0, lane);
  int reading = 0;
  int writing = stages - 1;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int left = job.steps; left > 0; --left) {
    GRIDSTRIDE_UNROLL
    for (int slice = 0; slice < step_slices; ++slice) {
      const int next = (slice + 1) % step_slices;
      if (next == 0) {
        await_stage();
        writing = reading;
        reading = reading == stages - 1 ? 0 : reading + 1;
      }
      operands[next % 2].load(stage(reading), row, col, next, lane);
      if (next != 0) copy_next(writing, left >= stages, slice, step_slices - 1);
      operands[slice % 2].multiply_into(sums);
    }
  }
}

inline namespace GRIDSTRIDE_TARGET {

/// A block of one warp tells the host that the body was not compiled for this device.
template <class Tiling, class Problem>
__global__ void __launch_bounds__(arch::uses_mma ? Tiling::threads : warp_size)
    gemm_mma_kernel([[maybe_unused]] const Problem p,
                    [[maybe_unused]] const tensor_schedule schedule,
                    [[maybe_unused]] const partial_sums partials) {
  if constexpr (arch::uses_mma) {
    const int warp = thread_x() / warp_size;
    const int lane = thread_x() % warp_size;
    const int row = warp / (Tiling::n / Tiling::warp_n) * Tiling::warp_m;
    const int col = warp % (Tiling::n / Tiling::warp_n) * Tiling::warp_n;
    const tensor_job job = schedule.job<Tiling::m, Tiling::n>(static_cast<int>(blockIdx.x));
    begin_kernel();

    typename Tiling::sums sums{};
    mma_main_loop<Tiling>(p, job, row, col, lane, sums);

    const output_place first{job.batch, job.row + row, job.col + col};
    if (schedule.splits > 1) return partials.write(sums, first, job.split, lane);
    __syncthreads();  // the stages become the warps' slabs
    slab_copier sink{dynamic_shared<std::byte>() + warp * slab_bytes};
    write_sums(p, sums, first, lane, sink);
  }
}

template <class Problem, int M, int N>
struct mma_gemm {
  using tiling = mma_tiling<Problem, M, N>;

  static tensor_kernel_traits traits() {
    const kernel_limits limits = limits_of("gemm", gemm_mma_kernel<tiling, Problem>);
    const int resident = static_cast<int>(limits.shared_bytes()) / tiling::shared_bytes;
    return {"mma", M, N, limits.max_threads >= tiling::threads ? resident : 0, 1, tiling::speed};
  }

  static void run(const Problem& p, const tensor_schedule& schedule, const partial_sums& partials,
                  const exec& on) {
    enqueue("gemm", gemm_mma_kernel<tiling, Problem>, schedule.jobs(), tiling::threads,
            tiling::shared_bytes, on, p, schedule, partials);
  }
};

}  // namespace GRIDSTRIDE_TARGET
}  // namespace gridstride::detail
