// For each reduction of a range: its checks, its accumulator and its launch.
#pragma once

#include <gridstride/algorithm/detail/reduce/kernel.cuh>
#include <gridstride/algorithm/detail/reduce/reductions.cuh>
#include <gridstride/core/number.hpp>
#include <gridstride/core/operators.hpp>

namespace gridstride::detail {

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Tile, class Out, class View, class Init, class Op>
void enqueue_reduce(const char* call, const exec& on, Out* result, const View& in, const Init& init,
                    const Op& op) {
  using accumulator = accumulator_t<typename View::value_type, Init, Out>;
  run_reduction<Tile>(
      call, on, fold_reduction<accumulator, Op, true>{convert<accumulator>(init), op}, result, in);
}

template <class Tile, class Out, class View>
void enqueue_sum(const char* call, const exec& on, Out* result, const View& in) {
  using accumulator =
      accumulator_t<typename View::value_type, sum_t<typename View::value_type>, Out>;
  run_reduction<Tile>(call, on,
                      fold_reduction<accumulator, plus, false>{zero_bytes<accumulator>(), {}},
                      result, in);
}

template <class Tile, class Op, class Out, class View>
void enqueue_extreme(const char* call, const exec& on, Out* result, const View& in) {
  using T = typename View::value_type;
  require(!in.empty(), call, "the input has 0 elements");
  run_reduction<Tile>(call, on, fold_reduction<T, Op, false>{zero_bytes<T>(), {}}, result, in);
}

template <class Tile, bool Largest, class View>
void enqueue_arg_extreme(const char* call, const exec& on,
                         indexed<typename View::value_type>* result, const View& in) {
  require(!in.empty(), call, "the input has 0 elements");
  run_reduction<Tile>(call, on, arg_extreme_reduction<typename View::value_type, Largest>{}, result,
                      in);
}

template <class Tile, class Out, class X, class Y>
void enqueue_dot(const char* call, const exec& on, Out* result, const X& x, const Y& y) {
  using accumulator = accumulator_t<dot_t<typename X::value_type, typename Y::value_type>, Out>;
  require(x.size() == y.size(), call, "x has ", x.size(), " elements and y ", y.size());
  run_reduction<Tile>(call, on, dot_reduction<accumulator>{{zero_bytes<accumulator>(), {}}}, result,
                      x, y);
}

template <class Tile, class Out, class View>
void enqueue_norm(const char* call, const exec& on, Out* result, const View& in) {
  using real = scalar_t<accumulator_t<norm_t<typename View::value_type>, Out>>;
  run_reduction<Tile>(call, on, norm_reduction<real>{}, result, in);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
