// Reductions of the rows and columns of matrices of any width and type.
#include "memory_sweep.cuh"

namespace bench {
namespace sweeps {

template <class T>
using total_t = std::conditional_t<sizeof(T) == 1, std::uint32_t, gs::accumulator_t<T>>;

/// Every fourth of the row sums is of a computed matrix, which doubles a stored one.
template <bool AlongRows>
struct sums {
  template <class T>
  static void run(memory_sweep& sweep, int turn) {
    const gs::extents shape = sweep.matrix_shape<T>();
    const index_t rows = shape[0];
    const index_t cols = shape[1];
    const auto m =
        gs::row_major(sweep.input<T>(shape.size(), telescoping{cols, AlongRows}), rows, cols);
    const gs::span out(sweep.output<total_t<T>>(), AlongRows ? rows : cols);
    const bool is_computed = AlongRows && turn % 4 == 3;
    const auto twice = gs::computed<total_t<T>>(rows, cols, [=] __device__(index_t r, index_t c) {
      return 2 * convert<total_t<T>>(m(r, c));
    });
    const auto call = [&] {
      if constexpr (!AlongRows) gs::reduce_cols(m, out, total_t<T>{}, gs::plus{}, sweep.stream);
      else if (is_computed) gs::reduce_rows(twice, out, total_t<T>{}, gs::plus{}, sweep.stream);
      else gs::reduce_rows(m, out, total_t<T>{}, gs::plus{}, sweep.stream);
    };
    sweep.measure(message(type_name<T>, " ", shape, is_computed ? " computed" : ""),
                  shape.size() * index_t{sizeof(T)} + out.size() * index_t{sizeof(total_t<T>)},
                  call, out.size(), [=] __device__(index_t i) {
                    const int total =
                        small_number(AlongRows ? (i + 1) * cols - 1 : (rows - 1) * cols + i);
                    return (static_cast<index_t>(out[i]) & (sizeof(T) == 1 ? 255 : -1)) ==
                           (is_computed ? 2 * total : total);
                  });
  }
};

/// The greatest value stands at a random place in each row, and again at its end.
struct argmax {
  template <class T>
  static void run(memory_sweep& sweep, int /*turn*/) {
    const gs::extents shape = sweep.matrix_shape<T>();
    const index_t cols = shape[1];
    const T* const in = sweep.input<T>(shape.size(), [=] __device__(index_t i) {
      return i % cols == random_bits(2, i / cols) % cols || i % cols == cols - 1 ? 200
                                                                                 : small_number(i);
    });
    const gs::span out(sweep.output<gs::indexed<T>>(), shape[0]);
    sweep.measure(
        message(type_name<T>, " ", shape),
        shape.size() * index_t{sizeof(T)} + out.size() * index_t{sizeof(gs::indexed<T>)},
        [&] { gs::argmax_rows(gs::row_major(in, shape[0], cols), out, sweep.stream); }, out.size(),
        [=] __device__(index_t i) {
          return out[i].index == random_bits(2, i) % cols && convert<int>(out[i].value) == 200;
        });
  }
};

}  // namespace sweeps

std::vector<test_case> reduce_sweep_cases() {
  return {{"any_row_sums", [] { return sweep_all_types<sweeps::sums<true>>(11); }},
          {"any_col_sums", [] { return sweep_all_types<sweeps::sums<false>>(12); }},
          {"any_argmax_rows", [] { return sweep_all_types<sweeps::argmax>(13); }}};
}

}  // namespace bench
