// The warp-specialized GEMM of Hopper. In each persistent block two threads produce: they keep a
// ring of stages filled by TMA, and run on into the next tile. Warpgroups consume: they multiply
// stages by wgmma, and run the epilogue.
//
// The tile, the stages and the cluster are chosen at run time, so that few kernels fit any shape.
// Only the main loop is compiled for each width.
#pragma once

#include <gridstride/arch/aligned_shared.cuh>
#include <gridstride/arch/wgmma.cuh>
#include <gridstride/device/detail/tensor_core/pipeline_state.cuh>
#include <gridstride/device/detail/tensor_core/wgmma_operand.cuh>
#include <gridstride/linalg/detail/fold/accumulators.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/scheduler.cuh>
#include <gridstride/linalg/detail/tensor_core/sm90_tma.cuh>
#include <gridstride/linalg/detail/tensor_core/store.cuh>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace gridstride::detail {

// Shared memory has the barriers, then each warp's epilogue tiles, then the stages.
inline constexpr int sm90_alignment = swizzle_alignment;
inline constexpr int sm90_max_stages = 32;

/// The values of wgmma's N, in rising order, for which a kernel has a main loop.
template <int... N>
using widths = std::integer_sequence<int, N...>;

/// What is fixed when a kernel is compiled, in terms of wgmma's M and N. Each consumer has `Groups`
/// of 64 rows. If `Swapped`, wgmma computes the transpose of C, so that the free width fits a short
/// M. Of three consumers, a launch uses as many as its tile needs.
template <int Consumers, int Groups, class Widths, bool Swapped = false>
struct sm90_shape;

template <int Consumers, int Groups, int... N, bool Swapped>
struct sm90_shape<Consumers, Groups, widths<N...>, Swapped> {
  static constexpr int consumers = Consumers;
  static constexpr int groups = Groups;
  using main_loops = widths<N...>;
  static constexpr int n[sizeof...(N)] = {N...};
  static constexpr int max_n = n[sizeof...(N) - 1];
  static constexpr bool swapped = Swapped;
  static constexpr int consumer_rows = Groups * wgmma_rows;
  static constexpr int consumer_warps = Consumers * arch::warpgroup_size / warp_size;

  // Several consumers need the producer's registers, and only a whole warpgroup can give those up.
  // A block with one consumer stays small, so that an SM holds two and each launch overlaps the one
  // before.
  static constexpr int threads =
      consumer_warps * warp_size + (Consumers > 1 ? arch::warpgroup_size : 2 * warp_size);
  static constexpr int blocks_per_sm = Consumers == 1 && sizeof...(N) > 1 ? 2 : 1;
  static constexpr int consumer_registers = Consumers == 2 ? 232 : 160;
  static constexpr int epilogue_cols = widest_epilogue_tile / (Consumers == 3 ? 2 : 1);
  static constexpr int producer_registers = Consumers == 2 ? 40 : 32;

  // The small kernel has no room for more than one buffer a warp, and swapped epilogue tiles are
  // too narrow for TMA.
  static constexpr bool stores_by_tma = blocks_per_sm == 1 && !Swapped;
  static_assert(Consumers < 3 || !stores_by_tma, "a box is a whole epilogue tile");
};

struct sm90_params {
  operand_maps a;
  operand_maps b;
  arch::tensor_map c;
  bool has_c;
  bool is_plain;         // whether the epilogue is, and C has rows of whole aligned vectors
  int epilogue_buffers;  // of each warp
  int stages_offset;

  /// If so, two consumers take whole tiles in turn, and one's epilogue hides behind the other's
  /// main loop. Otherwise they share each tile.
  bool ping_pong;
  int consumers;  // that work
  int tile_m;
  int tile_n;
  int edge_rows;  // of A's second box
  int stages;
  int a_bytes;  // in a stage
  int stage_bytes;
  int prefetched_k_tiles;  // requested while the kernel before may still run
  int first_row_mask;      // the ranks of the blocks in a worker's first row
};

using sm90_barriers = pipeline_barriers<sm90_max_stages>;

/// One block's view of the kernel.
template <class Shape, class Problem, class Scheduler>
class sm90_block {
  using Acc = typename Problem::accumulator;
  using policy = typename Problem::accumulation_type;
  using a_layout = operand_layout<typename Problem::input, Problem::a_is_k_major>;
  using b_layout = operand_layout<typename Problem::b_input, Problem::b_is_k_major>;
  using left = std::conditional_t<Shape::swapped, b_layout, a_layout>;  // wgmma's own A and B
  using right = std::conditional_t<Shape::swapped, a_layout, b_layout>;
  using left_operand = wgmma_left_operand<left>;
  using set_type = warp_accumulators<Acc, Shape::groups, Shape::max_n, wgmma_rows>;
  using state_type = typename policy::template state<set_type>;
  static constexpr bool swapped = Shape::swapped;
  static constexpr bool promotes_all = policy::restarted_sets == policy::sets;  // after each K tile
  static_assert(Shape::groups == 1 || !left_operand::in_registers);

 public:
  __device__ sm90_block(const Problem& p, const sm90_params& params, const Scheduler& scheduler)
      : p_(p),
        params_(params),
        scheduler_(scheduler),
        shared_(static_cast<std::byte*>(arch::aligned_dynamic_shared<sm90_alignment, true>())) {}

  /// Touches no data, so it may overlap the kernel before.
  __device__ __forceinline__ void prepare(int warp) const {
    const int sharers = params_.ping_pong ? 1 : consumers();  // of a tile

    // wgmma reads whole groups of rows, past those that TMA loads and even past a short tile's.
    arch::allow_unwritten_shared();
    const int computed_rows = Shape::consumer_rows * sharers;
    if ((swapped ? params_.tile_n : params_.tile_m) < computed_rows) arch::allow_stray_rows();

    // A warp initializes one barrier at a time, however many lanes ask, so all warps take a share.
    if (arch::elect_one()) {
      const int warps = sharers * arch::warpgroup_size / warp_size;
      GRIDSTRIDE_UNROLL_BY(1)
      for (int stage = warp; stage < params_.stages; stage += Shape::threads / warp_size) {
        barriers().full[stage].initialize(2);
        barriers().empty[stage].initialize(warps * scheduler_.multicast());
      }
      arch::mbarrier::publish_initialization();
      if (warp == Shape::threads / warp_size - 1) {
        params_.a.prefetch();
        params_.b.prefetch();
        if (params_.has_c) arch::prefetch(params_.c);
      }
    }
    __syncthreads();
    if (scheduler_.multicast() > 1) arch::cluster_sync_relaxed();
  }

  /// Loads A if `IsA`, or else B. One thread for both could not keep up with a small tile.
  template <bool IsA>
  __device__ __forceinline__ void produce() const {
    // The blocks in a row of the worker share A, and those in a column B.
    const int down = scheduler_.multicast_m();
    const int mask = IsA ? params_.first_row_mask << scheduler_.rank_m()
                         : ((1 << down) - 1) << scheduler_.rank_n() * down;
    const multicast_group group{IsA ? scheduler_.multicast_n() : down,
                                IsA ? scheduler_.rank_n() : scheduler_.rank_m(),
                                mask << first_rank()};
    std::byte* const first_stage = stages() + (IsA ? 0 : params_.a_bytes);
    typename Scheduler::assignment jobs = scheduler_.my_jobs();
    pipeline_state at;
    for (int i = jobs.first; i < jobs.end; i += jobs.step) {
      const gemm_job<int> job = jobs.job(i);
      const output_window<int>& tile = job.tile;

      // A group's tile comes in the smaller of the two boxes that covers it.
      const int rows = !Scheduler::is_ragged            ? tile.rows
                       : tile.rows <= params_.edge_rows ? params_.edge_rows
                                                        : params_.tile_m;
      using loader = tma_loader<std::conditional_t<IsA, a_layout, b_layout>>;
      const loader operand = IsA ? loader(params_.a, params_.tile_m, tile.row, rows,
                                          tma_batch_coordinate(p_.a, tile.batch), group)
                                 : loader(params_.b, params_.tile_n, tile.col, tile.cols,
                                          tma_batch_coordinate(p_.b, tile.batch), group);
      if (i == jobs.first) {
        GRIDSTRIDE_UNROLL_BY(1)
        for (int k = 0; k < lesser(job.k_tiles, params_.prefetched_k_tiles); ++k)
          operand.prefetch(job.first_k_tile + k);
        begin_kernel();
        if (!p_.condition.holds()) return;
      }
      if (group.size == 1) load_k_tiles<false>(operand, job, first_stage, at);
      else load_k_tiles<true>(operand, job, first_stage, at);
    }

    // The block must outlive the others' arrivals at its barriers.
    const int draining = IsA && scheduler_.multicast() > 1 ? params_.stages : 0;
    for (int i = 0; i < draining; ++i, at.advance(params_.stages))
      barriers().empty[at.stage].wait(at.phase ^ 1);
  }

  __device__ __forceinline__ void consume(int warp, int lane,
                                          [[maybe_unused]] const split_k<Acc>& split) const {
    constexpr int two_consumers = 2 * arch::warpgroup_size;
    const int consumer = warp / 4;
    if (consumer >= consumers()) return;
    const bool ping_pong = Shape::consumers > 1 && policy::restarted_sets == 0 && params_.ping_pong;
    const int first_row = ping_pong ? 0 : consumer * Shape::consumer_rows;
    const int warp_row = first_row + warp % 4 * mma_rows;
    const left_operand operand(stages() + (swapped ? params_.a_bytes : 0), first_row, warp_row,
                               lane);
    [[maybe_unused]] auto sink = make_sink(warp);
    typename Scheduler::assignment jobs = scheduler_.my_jobs();
    pipeline_state at;
    for (int i = jobs.first, turn = 0; i < jobs.end; i += jobs.step, turn ^= 1) {
      const gemm_job<int> job = jobs.job(i);
      if (i == jobs.first) {
        begin_kernel();
        if (!p_.condition.holds()) return;
      }
      if (ping_pong && turn != consumer) {
        at.skip(job.k_tiles, params_.stages);
        continue;
      }

      if (Scheduler::is_ragged && !swapped && first_row >= job.tile.rows) {
        pass_stages(job.k_tiles, lane, at);
        continue;
      }

      // Named barriers 1 and 2 keep the main loops of ping-pong consumers in order.
      if (ping_pong && i != jobs.first) arch::barrier_sync<two_consumers>(1 + consumer);
      const auto pass_turn = [&] {
        if (ping_pong && i + jobs.step < jobs.end)
          arch::barrier_arrive<two_consumers>(2 - consumer);
      };
      state_type state;
      state.begin(p_.accumulation, job.tile.from(warp_row, 0), lane, job.first_k_tile);
      for_each_group<policy::sets>(
          state, [](std::uint32_t* d) { arch::define_operands<Shape::max_n / 2>(d); });
      main_loop_for(typename Shape::main_loops{}, swapped ? job.tile.rows : job.tile.cols, state,
                    job, operand, lane, at, pass_turn);
      if constexpr (!promotes_all) fence_sets<policy::sets, Shape::max_n>(state);

      if constexpr (Shape::consumers == 3) lane = lane_afresh(lane);
      const output_window<int> mine =
          swapped ? job.tile.from(0, warp_row) : job.tile.from(warp_row, 0);
      const set_type& acc = state.finish(p_.accumulation, mine, lane);
      if constexpr (!Problem::stores_c) {
        using folds = tile_fold<typename Problem::epilogue_type, int, 0, 1, Shape::max_n>;
        fold_mma_rows(p_.epilogue, acc, job.tile, warp_row, 0, lane,
                      folds(p_.epilogue, job.tile, nullptr));
      } else if (Problem::splits_k && split.is_split()) {
        const partial_tile<Acc, int> partials(split, job, reinterpret_cast<Acc*>(stages()));
        write_partials<swapped, promotes_all>(partials, acc, job.tile, mine, lane);
        return partials.finish(p_.epilogue, thread_x(), consumers() * arch::warpgroup_size);
      } else {
        if constexpr (Problem::epilogue_type::may_be_plain) {
          if (params_.is_plain) {
            run_plain_epilogue<swapped>(p_.epilogue, acc, mine, lane, sink);
            continue;
          }
        }
        run_epilogue<swapped, Shape::epilogue_cols>(p_.epilogue, acc, mine, lane, sink,
                                                    static_cast<unsigned>(warp));
      }
    }
    if constexpr (Shape::stores_by_tma) arch::tma_store_wait<0>();
  }

 private:
  [[nodiscard]] __device__ int consumers() const {
    return Shape::consumers == 3 ? params_.consumers : Shape::consumers;
  }
  [[nodiscard]] __device__ sm90_barriers& barriers() const {
    return *reinterpret_cast<sm90_barriers*>(shared_);
  }
  /// Of this block's worker. A cluster that splits K has a worker for each split.
  [[nodiscard]] __device__ int first_rank() const {
    return arch::cluster_rank() - scheduler_.rank_n() * scheduler_.multicast_m() -
           scheduler_.rank_m();
  }

  [[nodiscard]] __device__ std::byte* stages() const { return shared_ + params_.stages_offset; }

  __device__ __forceinline__ auto make_sink(int warp) const {
    std::byte* const buffers =
        shared_ + sm90_alignment + warp * params_.epilogue_buffers * epilogue_tile_bytes;
    if constexpr (Shape::stores_by_tma)
      return tma_sink<Scheduler::is_ragged>(buffers, params_.epilogue_buffers,
                                            params_.has_c ? &params_.c : nullptr);
    else return direct_sink{buffers};
  }

  template <bool Multicast, class Loader>
  __device__ __forceinline__ void load_k_tiles(const Loader& operand, const gemm_job<int>& job,
                                               std::byte* first_stage, pipeline_state& at) const {
    const int end = job.first_k_tile + job.k_tiles;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int k = job.first_k_tile; k < end; ++k, at.advance(params_.stages)) {
      arch::mbarrier& full = barriers().full[at.stage];
      barriers().empty[at.stage].wait(at.phase ^ 1);
      full.arrive_expecting(operand.bytes());
      operand.template load<Multicast>(first_stage + at.stage * params_.stage_bytes, k, full);
    }
  }

  /// A consumer with no rows in a group's last tile leaves the tensor cores to the other.
  __device__ __forceinline__ void pass_stages(int count, int lane, pipeline_state& at) const {
    const auto release = releaser(lane);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int k = 0; k < count; ++k, at.advance(params_.stages)) {
      barriers().full[at.stage].wait(at.phase);
      __syncwarp();
      release(at.stage);
    }
  }

  /// Runs the narrowest main loop that covers `width`.
  template <int N, int... Wider, class... Args>
  __device__ __forceinline__ void main_loop_for(widths<N, Wider...> /*loops*/, int width,
                                                state_type& state, Args&&... args) const {
    if constexpr (sizeof...(Wider) > 0) {
      if (width > N) return main_loop_for(widths<Wider...>{}, width, state, args...);
    }
    if constexpr (!promotes_all) main_loop<N>(state, args...);
    else if (state.is_usual()) promoting_loop<N, true>(state, args...);
    else promoting_loop<N, false>(state, args...);
  }

  /// A K tile's products run while the next one's are issued, so each stage is released one late.
  /// That cannot be if every K tile needs the same registers; then the other consumer fills the
  /// gap.
  template <int N, class AllIssued>
  __device__ __forceinline__ void main_loop(state_type& state, const gemm_job<int>& job,
                                            left_operand a, int lane, pipeline_state& at,
                                            const AllIssued& all_issued) const {
    constexpr bool overlaps = policy::restarted_sets == 0 && !left_operand::in_registers;
    const std::uint64_t b = descriptor_of<right>(stages() + (swapped ? 0 : params_.a_bytes));
    const auto release = releaser(lane);
    int previous = 0;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int k = 0; k < job.k_tiles; ++k, at.advance(params_.stages)) {
      const int offset = at.stage * params_.stage_bytes;
      barriers().full[at.stage].wait(at.phase);
      a.select(offset);
      arch::wgmma_fence();
      GRIDSTRIDE_UNROLL
      for (int set = 0; set < policy::sets; ++set)
        issue<N>(set, a, arch::advanced(b, offset), k > 0, state, [] {});
      state.during_k_tile(job.first_k_tile + lesser(k + 1, job.k_tiles - 1));

      if constexpr (policy::restarted_sets > 0) {
        arch::wgmma_wait<policy::sets - policy::restarted_sets>();
        fence_sets<policy::restarted_sets, N>(state);
      }
      state.template after_k_tile<N>();
      arch::wgmma_wait<overlaps ? policy::sets : 0>();
      if (!overlaps || k > 0) release(overlaps ? previous : at.stage);
      previous = at.stage;
    }
    all_issued();
    arch::wgmma_wait<0>();
    if (overlaps) release(previous);
  }

  /// For products that must all finish before they are promoted. The other consumer's run
  /// meanwhile, so whatever else can be done while this one's run is done then.
  template <int N, bool IsUsual, class AllIssued>
  __device__ __forceinline__ void promoting_loop(state_type& state, const gemm_job<int>& job,
                                                 left_operand a, int lane, pipeline_state& at,
                                                 const AllIssued& all_issued) const {
    const std::uint64_t first_b = descriptor_of<right>(stages() + (swapped ? 0 : params_.a_bytes));

    // A narrow wgmma is too short to hide `during_k_tile`, which then runs after the first of them.
    constexpr bool is_short = N <= 128;
    const auto release = releaser(lane);
    std::uint64_t b = 0;
    const auto await_stage = [&] {
      a.select(at.stage * params_.stage_bytes);
      b = arch::advanced(first_b, at.stage * params_.stage_bytes);
      barriers().full[at.stage].wait(at.phase);
    };
    await_stage();
    const int last = arch::computed_once(job.first_k_tile + job.k_tiles - 1);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int k = job.first_k_tile; k <= last; ++k) {
      arch::wgmma_fence();
      issue<N>(0, a, b, false, state, [&] {
        if constexpr (is_short) state.during_k_tile(lesser(k + 1, last));
      });
      const int stage = at.stage;
      at.advance(params_.stages);
      if (k < last) await_stage();
      if constexpr (!is_short) state.during_k_tile(lesser(k + 1, last));

      arch::wgmma_wait<0>();
      fence_sets<1, N>(state);
      release(stage);
      state.template after_k_tile<N, IsUsual>();
    }
    all_issued();
  }

  /// Starts the products of a K tile that go to `set`, as one group. The first of all overwrites
  /// it. `meanwhile()` runs after the first wgmma is issued, while the next has to wait for it.
  template <int N, class Meanwhile>
  __device__ __forceinline__ static void issue(int set, const left_operand& a, std::uint64_t b,
                                               bool continues, state_type& state,
                                               const Meanwhile& meanwhile) {
    bool accumulate = continues && set >= policy::restarted_sets;
    GRIDSTRIDE_UNROLL
    for (int a_slice = 0; a_slice < k_slices; ++a_slice) {
      const int b_slice = policy::b_slice(set, a_slice);
      if (b_slice == no_slice) continue;
      GRIDSTRIDE_UNROLL
      for (int group = 0; group < set_type::groups; ++group) {
        a.template multiply<N, right>(state.set[set].from(group * set_type::per_group), group,
                                      a_slice, arch::advanced(b, b_slice * right::slice_stride),
                                      accumulate);
      }
      accumulate = true;
      if (a_slice == 0) meanwhile();
    }
    arch::wgmma_commit();
  }

  /// Calls `visit` with the registers of each group of 64 rows, in the first `Sets`.
  template <int Sets, class Visit>
  __device__ __forceinline__ static void for_each_group(state_type& state, Visit visit) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Sets * set_type::groups; ++i)
      visit(state.set[i / set_type::groups].from(i % set_type::groups * set_type::per_group));
  }

  /// Comes after the wait for the first `Sets`, and before their first `N` columns are read.
  template <int Sets, int N>
  __device__ __forceinline__ static void fence_sets(state_type& state) {
    for_each_group<Sets>(state, [](std::uint32_t* d) { arch::fence_operands<N / 2>(d); });
  }

  /// Gives what releases a stage. A lane tells each block that loads into this one's stages.
  __device__ __forceinline__ auto releaser(int lane) const {
    const int told = arch::computed_once(first_rank() + lesser(lane, scheduler_.multicast() - 1));
    return [this, lane, told](int stage) {
      barriers().empty[stage].arrive_in(told, lane < scheduler_.multicast());
    };
  }

  const Problem& p_;
  const sm90_params& params_;
  const Scheduler& scheduler_;
  std::byte* shared_;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Host code cannot tell sm_90a from sm_90. Where the body is compiled out, the launch bound is one
/// warp, and the host reads that.
template <class Shape, class Problem, class Scheduler>
__global__ void __launch_bounds__(arch::has_wgmma ? Shape::threads : warp_size,
                                  Shape::blocks_per_sm)
    gemm_sm90_kernel([[maybe_unused]] const __grid_constant__ sm90_params params,
                     [[maybe_unused]] const Problem p, [[maybe_unused]] const Scheduler scheduler,
                     [[maybe_unused]] const split_k<typename Problem::accumulator> split) {
  if constexpr (arch::has_wgmma) {
    // An even share of the registers is tight beside the accumulators.
    constexpr bool moves_registers = Shape::consumers > 1;
    const int warp = __shfl_sync(~0U, thread_x() / warp_size, 0);  // so that it is visibly uniform
    const sm90_block<Shape, Problem, Scheduler> block(p, params, scheduler);
    block.prepare(warp);

    if (warp < Shape::consumer_warps) {
      if constexpr (moves_registers) arch::claim_registers<Shape::consumer_registers>();
      block.consume(warp, thread_x() % warp_size, split);
    } else {
      if constexpr (moves_registers) arch::release_registers<Shape::producer_registers>();
      if (warp == Shape::consumer_warps && arch::elect_one()) block.template produce<true>();
      if (warp == Shape::consumer_warps + 1 && arch::elect_one()) block.template produce<false>();
    }
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
