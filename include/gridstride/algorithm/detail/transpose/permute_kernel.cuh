// Copies between any two orders of up to eight axes. A block moves the elements of a tile into
// shared memory in the output's order, and stores them in aligned vectors. No load takes a
// register.
#pragma once

#include <gridstride/algorithm/detail/transpose/permute_plan.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// Calls `visit(run, v)` for each of the first `vectors` of each run of a tile.
template <class T, class Global, class Visit>
__device__ __forceinline__ void for_each_vector(const staged_tile<T>& tile, small_divisor vectors,
                                                T* shared, Global* global, Visit visit) {
  GRIDSTRIDE_UNROLL_BY(1)
  for (int i = thread_x(); i < tile.runs.cells * vectors.value(); i += permute_tuning<T>::threads) {
    const auto [in_shared, in_global] = tile.runs(i / vectors);
    visit(staged_run(shared + in_shared, global + in_global, tile.run), i % vectors);
  }
}

/// Calls `move(to, from)` for each element of a tile.
template <class Offset, class T, class Move>
__device__ __forceinline__ void for_each_element(const tile_march<Offset>& march, T* tile,
                                                 const T* source, Move move) {
  GRIDSTRIDE_UNROLL_BY(1)
  for (int i = thread_x(); i < march.starts.cells; i += permute_tuning<T>::threads) {
    const auto [in_tile, in_source] = march.starts(i);
    T* to = tile + in_tile;
    const T* from = source + in_source;
    const int steps = (march.extent - 1 - i / march.below % march.parts) / march.parts + 1;
    GRIDSTRIDE_UNROLL_BY(4)
    for (int n = 0; n < steps; ++n, to += march.step.shared, from += march.step.other)
      move(to, from);
  }
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class T>
__global__ void __launch_bounds__(permute_tuning<T>::threads)
    permuting_kernel(const T* in, [[maybe_unused]] const T* in_end, T* out,
                     const __grid_constant__ permute_plan<T> plan) {
  const auto& [reads, writes, march] = plan.tile;
  const tile_grid::corner corner = plan.grid[static_cast<int>(blockIdx.x)];
  in += corner.in;
  out += corner.out;
  T* const tile = congruent(dynamic_shared<std::byte>(), out);
  const auto await_copies = [] {
    arch::commit_copies();
    arch::wait_copies<0>();
    __syncthreads();
  };
  begin_kernel();

  if constexpr (permute_tuning<T>::stages_input) {
    T* const staged = congruent(dynamic_shared<std::byte>() + writes.bytes, in);
    for_each_vector(reads, reads.vectors, staged, in,
                    [&](const staged_run& run, int v) { run.load(v, in_end); });
    await_copies();
    in = staged;
  }
  for_each_element(march, tile, in, [](T* to, const T* from) {
    if constexpr (permute_tuning<T>::is_async) arch::copy_async<sizeof(T)>(to, from, true);
    else *to = *from;
  });
  await_copies();

  [[maybe_unused]] const arch::agreed_stores where_tiles_overlap{};
  for_each_vector(writes, writes.vectors, tile, out,
                  [&](const staged_run& run, int v) { run.without(corner.trims).store(v); });
  if (writes.is_aligned || (corner.trims.head && corner.trims.tail)) return;
  for_each_vector(writes, small_divisor(1), tile, out, [&](const staged_run& run, int /*v*/) {
    run.without(corner.trims).template store_ends<alignof(T)>();
  });
}

/// Whether a `T` can pass through that kernel's shared memory.
template <class T>
concept permutable = sizeof(T) <= 256 && alignof(T) <= arch::dynamic_shared_alignment;

template <permutable T>
void launch_permuting(const char* call, const strided_copy<T>& copy, const permute_plan<T>& plan,
                      const exec& on) {
  require(plan.grid.tiles() <= INT32_MAX, call, "the tensor is too large for one launch");
  enqueue_all(call, permuting_kernel<stub::arg<T>>, plan.grid.tiles(), permute_tuning<T>::threads,
              bytes_of<std::byte>(plan.tile.bytes()), on, copy.in.data,
              copy.in.data + copy.in.reach(), copy.out.data, plan);
}

/// For tensors that have been checked, and are not empty.
template <permutable T>
void run_permuting(const char* call, const strided_copy<T>& copy, const exec& on) {
  launch_permuting(call, copy, permute_plan<T>::of(copy), on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
