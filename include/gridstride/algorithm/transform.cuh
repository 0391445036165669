// Applying a function to each element.
#pragma once

#include <gridstride/algorithm/detail/elementwise.cuh>
#include <gridstride/algorithm/detail/transpose/kernel.cuh>
#include <gridstride/core/callable.hpp>
#include <gridstride/core/number.hpp>

namespace gridstride {
namespace detail {

/// Writes `f` of the inputs' elements to the output.
template <class F>
struct map_operation {
  template <int Count, int Width, class Out>
  __device__ __forceinline__ void operator()(share<Count, Width> mine, const Out& out) {
    map(mine, out);
  }

  template <int Count, int Width, class In, class Out>
  __device__ __forceinline__ void operator()(share<Count, Width> mine, const In& in,
                                             const Out& out) {
    map(mine, out, fragment_of<In, Count, Width>(in, mine));
  }

  template <int Count, int Width, class In1, class In2, class Out>
  __device__ __forceinline__ void operator()(share<Count, Width> mine, const In1& in1,
                                             const In2& in2, const Out& out) {
    map(mine, out, fragment_of<In1, Count, Width>(in1, mine),
        fragment_of<In2, Count, Width>(in2, mine));
  }

  template <int Count, int Width, class Out, class... Fragments>
  __device__ __forceinline__ void map(share<Count, Width> mine, const Out& out,
                                      const Fragments&... ins) {
    fragment_of<Out, Count, Width> results;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < mine.size; ++i)
      results[i] = convert<typename Out::value_type>(call(f, ins[i]...));
    results.store(out, mine);
  }

  F f;
};

template <class In, class Out>
concept opposite_layouts =
    stored_view<In> && stored_view<Out> && In::is_row_major != Out::is_row_major;

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `out = f(ins...)`, for views that have been checked.
template <class Tile, class F, class Out, class... Ins>
void run_map(const char* call, const exec& on, const F& f, const Out& out, const Ins&... ins) {
  if constexpr (sizeof...(Ins) == 1 && (opposite_layouts<Ins, Out> && ...)) {
    run_transposing<default_tile>(call, as_stored(as_input(as_batch(ins)))...,
                                  as_stored(as_batch(out)), f, on);
  } else {
    run_elementwise<Tile>(call, on, map_operation<F>{f}, out, ins...);
  }
}

template <class Tile, class F, class Out, class... Ins>
void checked_map(const char* call, const exec& on, const F& f, const Out& out, const Ins&... ins) {
  require_elementwise(call, out, ins...);
  run_map<Tile>(call, on, f, out, ins...);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `out[i] = f(in[i])`, converted to the type of `out`, over ranges or over matrices of any
/// layouts. `out` may be exactly `in`. Throws `argument_error` if the shapes differ or they
/// otherwise overlap.
template <tile_shape Tile = default_tile, detail::operand In, detail::operand Out,
          device_callable F>
  requires detail::same_rank<In, Out>
void transform(In&& in, Out&& out, F f, const exec& on = {}) {
  detail::checked_map<Tile>("transform", on, f, detail::operand_view(out),
                            detail::operand_view(in));
}

/// `out[i] = f(in1[i], in2[i])`, by the same rules.
template <tile_shape Tile = default_tile, detail::operand In1, detail::operand In2,
          detail::operand Out, device_callable F>
  requires detail::same_rank<In1, In2, Out>
void transform(In1&& in1, In2&& in2, Out&& out, F f, const exec& on = {}) {
  detail::checked_map<Tile>("transform", on, f, detail::operand_view(out),
                            detail::operand_view(in1), detail::operand_view(in2));
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
