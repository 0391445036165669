// GEMM on the tensor cores of sm_80 and later: cp.async fills a ring of stages, warps move
// slices of them into registers, and mma.sync multiplies those.
#pragma once

#include <gridstride/arch/async_copy.cuh>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/linalg/detail/tensor_core/cost_model.cuh>
#include <gridstride/linalg/detail/tensor_core/sm80_fragments.cuh>
#include <gridstride/linalg/detail/tensor_core/split_k.cuh>
#include <gridstride/linalg/detail/tensor_core/store.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>

namespace gridstride::detail {

template <class Problem, int M, int N>
struct mma_tiling {
  static constexpr int m = M;
  static constexpr int n = N;
  using a = a_panel<Problem, M>;
  using b = b_panel<Problem, N>;

  // Shared memory's bandwidth is the limit, so a warp takes as much as its registers hold, while
  // that leaves a warp for each of the SM's four schedulers.
  static constexpr int warp_area = lesser(M * N / 4, (16 << 10) / running_sum_bytes<Problem>);
  static constexpr int warp_m = warp_area >= 64 * 64 ? 64 : 32;
  static constexpr int warp_n = warp_area >= 32 * 64 ? 64 : 32;
  static constexpr int threads = M / warp_m * (N / warp_n) * warp_size;
  using sums = warp_sums<typename Problem::accumulator, warp_m / group_rows, warp_n>;

  // Three stages of 128x128 fit the 99 KiB of the smallest GPUs that have these instructions.
  static constexpr int stages = 3;
  static constexpr int stage_bytes = a::bytes + b::bytes;
  static constexpr int shared_bytes = stages * stage_bytes;

  // What an SM's registers hold, at about 96 a thread beside the sums.
  static constexpr int most_resident =
      (256 << 10) / (M * N * running_sum_bytes<Problem> + threads * 96 * 4);

  // Only in double precision does mma.sync reach the peak of an H100.
  static constexpr bool is_fp64 = arch::fp64_input<typename Problem::input>;
  static constexpr double speed = is_fp64 ? 1 : 0.6;
};

/// A thread's share of the copies that bring an operand's panels into shared memory.
template <class Panel, int Threads>
class panel_copier {
  using T = typename Panel::element;
  static constexpr int lines_per_pass = Threads / line_chunks;
  static constexpr int copies = Panel::strips * Panel::lines / lines_per_pass;

 public:
  /// `first` is the tile's first row of A or column of B.
  __device__ panel_copier(row_major_view<const T> stored, int first, int step) : stored_(stored) {
    const int line = thread_x() / line_chunks;
    const int chunk = thread_x() % line_chunks;
    const auto corner = Panel::corner_of(first, step);
    const int strip = lines_per_pass > Panel::lines ? line / Panel::lines : 0;
    const int row = corner.row + line - strip * Panel::lines;
    const int col = corner.col + strip * per_line<T> + chunk * per_chunk<T>;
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
  __device__ static constexpr int row(int i) { return i * lines_per_pass % Panel::lines; }
  __device__ static constexpr int col(int i) {
    return i * lines_per_pass / Panel::lines * per_line<T>;
  }
  __device__ static constexpr int place(int i) { return i * lines_per_pass * line_bytes; }

  row_major_view<const T> stored_;
  index_t from_;
  int to_;
  int rows_left_;
  int cols_left_;
};

/// Sums a job. Its last step, the only one that may be ragged, goes first, so that the loop has no
/// check on K. `row` and `col` are the warp's first, in the tile.
template <class Tiling, class Problem>
__device__ __forceinline__ void mma_main_loop(const Problem& p, const tensor_job& job, int row,
                                              int col, int lane,
                                              running_sums<Problem, typename Tiling::sums>& sums) {
  constexpr int slices = mma_operands<Tiling, Problem>::slices;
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
  mma_operands<Tiling, Problem> operands;
  operands.load(stage(0), row, col, 0, lane);
  int reading = 0;
  int writing = stages - 1;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int left = job.steps; left > 0; --left) {
    GRIDSTRIDE_UNROLL
    for (int slice = 0; slice < slices; ++slice) {
      const int next = (slice + 1) % slices;
      if (next == 0) {
        await_stage();
        writing = reading;
        reading = reading == stages - 1 ? 0 : reading + 1;
      }
      operands.load(stage(reading), row, col, next, lane);
      if (next != 0) copy_next(writing, left >= stages, slice, slices - 1);
      operands.multiply(slice, sums);
    }
  }
}

/// Where wgmma can take the type, it is faster.
template <class Tiling>
constexpr bool compiles_mma = arch::has_mma && (Tiling::is_fp64 || !arch::has_wgmma);

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// A block of one warp tells the host that the body was not compiled for this device.
template <class Tiling, class Problem>
__global__ void __launch_bounds__(compiles_mma<Tiling> ? Tiling::threads : warp_size)
    gemm_mma_kernel([[maybe_unused]] const Problem p,
                    [[maybe_unused]] const tensor_schedule schedule,
                    [[maybe_unused]] const partial_sums<typename Problem::accumulator> partials) {
  if constexpr (compiles_mma<Tiling>) {
    const int warp = thread_x() / warp_size;
    const int lane = thread_x() % warp_size;
    const int row = warp / (Tiling::n / Tiling::warp_n) * Tiling::warp_m;
    const int col = warp % (Tiling::n / Tiling::warp_n) * Tiling::warp_n;
    const tensor_job job = schedule.job<Tiling::m, Tiling::n>(static_cast<int>(blockIdx.x));
    begin_kernel();
    if (p.is_called_off()) return;

    running_sums<Problem, typename Tiling::sums> running{};
    mma_main_loop<Tiling>(p, job, row, col, lane, running);

    const output_place first{job.batch, job.row + row, job.col + col};
    const auto& sums = final_sums(p, running, first, lane);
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
    const int resident = lesser(static_cast<int>(limits.shared_bytes()) / tiling::shared_bytes,
                                tiling::most_resident);
    return {"mma", M, N, limits.max_threads >= tiling::threads ? resident : 0, 1, tiling::speed};
  }

  static void run(const Problem& p, const tensor_schedule& schedule,
                  const partial_sums<typename Problem::accumulator>& partials, const exec& on) {
    enqueue_evenly("gemm", gemm_mma_kernel<tiling, Problem>, schedule.jobs(), tiling::threads,
                   tiling::shared_bytes, on, p, schedule, partials);
  }
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
