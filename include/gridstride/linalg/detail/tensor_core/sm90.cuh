// GEMM on Hopper. In each persistent block one thread produces: it keeps a ring of stages filled by
// TMA, and runs on into the next tile. Warpgroups consume: they multiply stages by wgmma, and hand
// their results to TMA. Two blocks may form a cluster, in which each loads half of B for both.
#pragma once

#include <gridstride/arch/cluster.cuh>
#include <gridstride/arch/tma.cuh>
#include <gridstride/arch/wgmma.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/linalg/detail/fp16x3/accumulation.cuh>
#include <gridstride/linalg/detail/tensor_core/cost_model.cuh>
#include <gridstride/linalg/detail/tensor_core/repack.cuh>
#include <gridstride/linalg/detail/tensor_core/split_k.cuh>
#include <gridstride/linalg/detail/tensor_core/store.cuh>
#include <gridstride/linalg/detail/tensor_core/tma_map.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

template <class Problem, int M, int N>
struct wgmma_tiling {
  static constexpr int m = M;
  static constexpr int n = N;
  using a = a_panel<Problem, M>;
  using b = b_panel<Problem, N>;

  // A wgmma has 64 rows, and two consumers take them in turn.
  static constexpr int wgmma_rows = 64;
  static constexpr int consumers = M == wgmma_rows ? 1 : 2;
  static constexpr int consumer_warps = consumers * arch::warpgroup_size / warp_size;
  static constexpr int threads = (1 + consumers) * arch::warpgroup_size;
  using sums = warp_sums<typename Problem::accumulator, M / (consumers * wgmma_rows), N,
                         consumers * wgmma_rows>;

  // Three warpgroups start with 168 registers a thread, which is tight beside 128 sums.
  static constexpr bool moves_registers = consumers == 2;
  static constexpr int producer_registers = 40;
  static constexpr int consumer_registers = 232;

  // A warp fills one slab while TMA stores another. Stages take the rest of the shared memory.
  static constexpr int slabs = 2;
  static constexpr int stage_bytes = a::bytes + b::bytes;
  static constexpr int stages =
      lesser(((225 << 10) - consumer_warps * slabs * slab_bytes) / stage_bytes, 8);
};

template <class Tiling>
struct wgmma_storage {
  /// The swizzle is a function of the address, and repeats every eight lines.
  static constexpr std::uint32_t alignment = 8 * line_bytes;

  __device__ static wgmma_storage& get() {
    return *static_cast<wgmma_storage*>(arch::aligned_dynamic_shared(alignment));
  }

  struct {
    std::byte a[Tiling::a::bytes];
    std::byte b[Tiling::b::bytes];
  } stages[Tiling::stages];
  std::byte slabs[Tiling::consumer_warps][Tiling::slabs][slab_bytes];
  arch::mbarrier full[Tiling::stages];   // all its bytes have arrived
  arch::mbarrier empty[Tiling::stages];  // every consumer warp of the cluster has finished with it
};

/// A place in the ring of stages, and the parity of the lap.
template <int Stages>
struct ring_position {
  __device__ __forceinline__ void advance() {
    if (++stage < Stages) return;
    stage = 0;
    lap ^= 1;
  }

  int stage = 0;
  int lap = 0;
};

struct wgmma_maps {
  arch::tensor_map a;
  arch::tensor_map b;
  arch::tensor_map c;
  bool has_c;
  int stage_bytes;  // that the boxes of a step bring
};

/// Whether TMA can store slabs of `c`. A slab of bytes is narrower than a box, and TMA clips a row
/// only to whole chunks, which would overwrite what follows a ragged one.
template <class T>
bool is_storable(row_major_batch<T> c) {
  return sizeof(T) > 1 && c.cols() % per_chunk<T> == 0 && is_loadable(as_input(c));
}

/// Takes a warp's slabs in turn by TMA, or by ordinary stores if there is no map of the output.
template <int Slabs>
class slab_sender {
 public:
  __device__ slab_sender(std::byte* slabs, const wgmma_maps& maps) : slabs_(slabs), maps_(maps) {}

  [[nodiscard]] __device__ __forceinline__ std::byte* acquire() {
    turn_ = (turn_ + 1) % Slabs;
    arch::wait_box_stores<Slabs - 1>();
    return current().acquire();
  }

  template <int Cols, class T>
  __device__ __forceinline__ void flush(row_major_view<T> out, output_place at, int lane) const {
    if (!maps_.has_c) return current().template flush<Cols>(out, at, lane);
    arch::fence_for_tma();
    __syncwarp();
    if (arch::elect_one()) arch::store_box(maps_.c, {at.col, at.row, at.batch}, current().slab);
  }

 private:
  [[nodiscard]] __device__ slab_copier current() const { return {slabs_ + turn_ * slab_bytes}; }

  std::byte* slabs_;
  const wgmma_maps& maps_;
  unsigned turn_ = 0;
};

/// The lines to load of a panel, from an operand that has `extent` rows of A or columns of B. TMA
/// is slow to fill whole lines with zeros, and those past the end reach no sum that is stored.
template <class Panel>
int box_lines(index_t extent) {
  return Panel::along_k ? static_cast<int>(lesser(extent, Panel::lines)) : Panel::lines;
}

/// Starts loading a panel. Of two `blocks`, each loads half of its lines for both.
template <class Panel>
__device__ __forceinline__ void load_panel(std::byte* panel, const arch::tensor_map& map,
                                           typename Panel::corner corner, int layer,
                                           arch::mbarrier& full, int blocks = 1, int rank = 0) {
  const int line = rank * (Panel::lines / 2);
  GRIDSTRIDE_UNROLL
  for (int strip = 0; strip < Panel::strips; ++strip) {
    std::byte* const to = panel + strip * Panel::strip_bytes + line * line_bytes;
    const arch::box_origin from{corner.col + strip * per_line<typename Panel::element>,
                                corner.row + line, layer};
    if (blocks == 1) arch::load_box(to, map, from, full);
    else arch::multicast_box(to, map, from, full, blocks);
  }
}

/// One block's view of the kernel.
template <class Tiling, class Problem>
class wgmma_block {
  using a = typename Tiling::a;
  using b = typename Tiling::b;
  using sums_type = typename Tiling::sums;
  using position = ring_position<Tiling::stages>;
  static constexpr int rows_bytes = Tiling::wgmma_rows * line_bytes;

 public:
  __device__ wgmma_block(const Problem& p, const wgmma_maps& maps, const tensor_schedule& schedule)
      : p_(p), maps_(maps), schedule_(schedule), shared_(wgmma_storage<Tiling>::get()) {}

  /// Touches no data, so it may overlap the kernel before.
  __device__ __forceinline__ void prepare(int warp) const {
    if (warp == 0 && arch::elect_one()) {
      for (arch::mbarrier& full : shared_.full) full.initialize(1);
      for (arch::mbarrier& empty : shared_.empty)
        empty.initialize(Tiling::consumer_warps * schedule_.cluster);
      arch::mbarrier::publish_initialization();
    } else if (warp == 1 && arch::elect_one()) {
      arch::prefetch(maps_.a);
      arch::prefetch(maps_.b);
      if (maps_.has_c) arch::prefetch(maps_.c);
    }
    __syncthreads();
    if (schedule_.cluster > 1) arch::cluster_sync();
  }

  __device__ __forceinline__ void produce() const {
    position at;
    for_each_job([&](const tensor_job& job) {
      for (int step = job.first_step; step < job.first_step + job.steps; ++step, at.advance()) {
        arch::mbarrier& full = shared_.full[at.stage];
        shared_.empty[at.stage].wait(at.lap ^ 1);
        full.arrive_expecting(maps_.stage_bytes);
        load_panel<a>(shared_.stages[at.stage].a, maps_.a, a::corner_of(job.row, step),
                      tensor_map_layer(p_.a, job.batch), full);
        load_panel<b>(shared_.stages[at.stage].b, maps_.b, b::corner_of(job.col, step),
                      tensor_map_layer(p_.b, job.batch), full, schedule_.cluster,
                      arch::cluster_rank());
      }
    });

    // The block must outlive the other's arrivals at its barriers.
    if (schedule_.cluster == 1) return;
    for (int i = 0; i < Tiling::stages; ++i, at.advance()) shared_.empty[at.stage].wait(at.lap ^ 1);
  }

  /// `warp` counts the consumers' warps alone.
  __device__ __forceinline__ void consume(
      int warp, int lane, const partial_sums<typename Problem::accumulator>& partials) const {
    slab_sender<Tiling::slabs> sink(shared_.slabs[warp][0], maps_);
    position at;
    for_each_job([&](const tensor_job& job) {
      running_sums<Problem, sums_type> running;
      sum_steps(job.steps, at, warp / 4, lane, running);
      const output_place first{job.batch, job.row + warp * slab_rows, job.col};
      const sums_type& sums = final_sums(p_, running, first, lane);
      if (schedule_.splits > 1) partials.write(sums, first, job.split, lane);
      else write_sums(p_, sums, first, lane, sink);
    });
    arch::wait_box_stores<0>();
  }

 private:
  /// The first job is worked out before the wait for the previous kernel.
  template <class Body>
  __device__ __forceinline__ void for_each_job(Body body) const {
    for (int i = arch::cluster_index(); i < schedule_.jobs(); i += arch::cluster_count()) {
      const tensor_job job = schedule_.job<Tiling::m, Tiling::n>(i, arch::cluster_rank());
      if (i == arch::cluster_index()) {
        begin_kernel();
        if (p_.is_called_off()) return;
      }
      body(job);
    }
  }

  /// A step's products run while the next step's are issued, so each stage is released one late.
  __device__ __forceinline__ void sum_steps(int steps, position& at, int consumer, int lane,
                                            sums_type& sums) const {
    int previous = 0;
    arch::prepare_sums(sums.words);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int step = 0; step < steps; ++step, at.advance()) {
      const stage_operands stage = await_stage(at, consumer);
      GRIDSTRIDE_UNROLL
      for (int slice = 0; slice < step_slices; ++slice)
        stage.multiply(slice, slice, step > 0 || slice > 0, sums);
      arch::wgmma_commit();
      arch::wgmma_wait<1>();
      if (step > 0) release(previous, lane);
      previous = at.stage;
    }
    arch::wgmma_wait<0>();
    arch::pin(sums.words);
    release(previous, lane);
  }

  /// The highs go first, and are folded while the mixed products run.
  __device__ __forceinline__ void sum_steps(int steps, position& at, int consumer, int lane,
                                            halved_sums<sums_type>& sums) const {
    sums.total = {};
    arch::prepare_sums(sums.highs.words);
    arch::prepare_sums(sums.mixed.words);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int step = 0; step < steps; ++step, at.advance()) {
      const stage_operands stage = await_stage(at, consumer);
      GRIDSTRIDE_UNROLL
      for (int slice = 0; slice < step_slices; slice += 2)
        stage.multiply(slice, slice, slice > 0, sums.highs);
      arch::wgmma_commit();
      GRIDSTRIDE_UNROLL
      for (int slice = 0; slice < step_slices; ++slice)
        stage.multiply(slice, slice ^ 1, step > 0 || slice > 0, sums.mixed);
      arch::wgmma_commit();

      arch::wgmma_wait<1>();
      arch::pin(sums.highs.words);
      sums.fold();
      arch::pin(sums.total.words);
      arch::wgmma_wait<0>();
      release(at.stage, lane);
    }
    arch::pin(sums.mixed.words);
  }

  /// A consumer's descriptors of one stage.
  struct stage_operands {
    __device__ __forceinline__ void multiply(int a_slice, int b_slice, bool accumulate,
                                             sums_type& sums) const {
      GRIDSTRIDE_UNROLL
      for (int group = 0; group < sums_type::groups; ++group) {
        arch::wgmma<typename Problem::input, Tiling::n, a::along_k, b::along_k>(
            sums.from(group * sums_type::per_group),
            arch::advanced(left,
                           group * Tiling::consumers * rows_bytes + a_slice * a::slice_stride),
            arch::advanced(right, b_slice * b::slice_stride), accumulate);
      }
    }

    std::uint64_t left;
    std::uint64_t right;
  };

  /// Waits until the stage is full, and begins a run of wgmma.
  [[nodiscard]] __device__ __forceinline__ stage_operands await_stage(position at,
                                                                      int consumer) const {
    shared_.full[at.stage].wait(at.lap);
    const int offset = at.stage * Tiling::stage_bytes;
    const stage_operands stage{
        arch::advanced(arch::wgmma_descriptor<a::along_k>(shared_.stages[0].a),
                       offset + consumer * rows_bytes),
        arch::advanced(arch::wgmma_descriptor<b::along_k>(shared_.stages[0].b), offset)};
    arch::wgmma_begin();
    return stage;
  }

  __device__ __forceinline__ void release(int stage, int lane) const {
    shared_.empty[stage].arrive_in(lane, lane < schedule_.cluster);
  }

  const Problem& p_;
  const wgmma_maps& maps_;
  const tensor_schedule& schedule_;
  wgmma_storage<Tiling>& shared_;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Host code cannot tell sm_90a from sm_90. A block of one warp tells it that there is no body.
template <class Tiling, class Problem>
__global__ void __launch_bounds__(arch::has_wgmma ? Tiling::threads : warp_size, 1)
    gemm_wgmma_kernel([[maybe_unused]] const __grid_constant__ wgmma_maps maps,
                      [[maybe_unused]] const Problem p,
                      [[maybe_unused]] const tensor_schedule schedule,
                      [[maybe_unused]] const partial_sums<typename Problem::accumulator> partials) {
  if constexpr (arch::has_wgmma) {
    constexpr int producer_warps = arch::warpgroup_size / warp_size;
    const int warp = __shfl_sync(~0U, thread_x() / warp_size, 0);  // so that it is visibly uniform
    const wgmma_block<Tiling, Problem> block(p, maps, schedule);
    block.prepare(warp);

    if (warp < producer_warps) {
      if constexpr (Tiling::moves_registers) arch::release_registers<Tiling::producer_registers>();
      if (warp == 0 && arch::elect_one()) block.produce();
    } else {
      if constexpr (Tiling::moves_registers) arch::claim_registers<Tiling::consumer_registers>();
      block.consume(warp - producer_warps, thread_x() % warp_size, partials);
    }
  }
}

template <class Problem, int M, int N>
struct wgmma_gemm {
  using tiling = wgmma_tiling<Problem, M, N>;
  static constexpr std::size_t shared_bytes =
      sizeof(wgmma_storage<tiling>) + wgmma_storage<tiling>::alignment;

  static tensor_kernel_traits traits() {
    const kernel_limits limits = limits_of("gemm", gemm_wgmma_kernel<tiling, Problem>);
    const bool runs =
        limits.max_threads >= tiling::threads && limits.shared_bytes() >= shared_bytes;
    return {"wgmma", M, N, runs ? 1 : 0, 2, 1};
  }

  static void run(const Problem& p, const tensor_schedule& schedule,
                  const partial_sums<typename Problem::accumulator>& partials, const exec& on) {
    const int a_lines = box_lines<typename tiling::a>(p.m());
    const int b_lines =
        schedule.cluster > 1 ? tiling::b::lines : box_lines<typename tiling::b>(p.n());
    wgmma_maps maps{make_tensor_map(as_stored(p.a), a_lines),
                    make_tensor_map(as_stored(p.b), b_lines / schedule.cluster),
                    {},
                    schedule.splits == 1 && is_storable(p.c),
                    (a_lines * tiling::a::strips + b_lines * tiling::b::strips) * line_bytes};
    if (maps.has_c) maps.c = make_tensor_map(p.c, slab_rows);

    const int clusters = lesser(
        schedule.jobs(), device_attribute(cudaDevAttrMultiProcessorCount) / schedule.cluster);
    checked_launch("gemm", {.early = true, .cluster = schedule.cluster},
                   gemm_wgmma_kernel<tiling, Problem>,
                   {clusters * schedule.cluster, tiling::threads, shared_bytes, on.stream()}, maps,
                   p, schedule, partials);
  }
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
