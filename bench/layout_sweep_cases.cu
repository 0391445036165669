// Elementwise operations, transposes and permutations, of any shape and type.
#include "memory_sweep.cuh"

#include <utility>

namespace bench {
namespace sweeps {

struct numbers {
  __device__ int operator()(index_t i) const { return small_number(i); }
};

template <class T>
__device__ T sum_of(T x, T y) {
  return gs::plus{}(x, y);
}

/// In turn: a block of a matrix into another, a matrix plus a computed one that repeats a row, and
/// `for_each_index`.
struct elementwise {
  template <class T>
  static void run(memory_sweep& sweep, int turn) {
    const gs::extents shape = sweep.matrix_shape<T>();
    const index_t rows = shape[0];
    const index_t cols = shape[1];
    const int kind = turn % 3;
    const index_t in_ld =
        cols + (kind == 0 ? 1 + sweep.source.below(static_cast<int>(cols / 8 + 1)) : 0);
    const T* const in = sweep.input<T>(rows * in_ld, numbers{});
    T* const out = sweep.output<T>();
    const auto from = gs::row_major(in, rows, in_ld).block(0, in_ld - cols, rows, cols);
    const auto to = gs::row_major(out, rows, cols);
    const T one = convert<T>(1);
    const auto increment = [=] __device__(T x) { return sum_of(x, one); };
    const auto repeated =
        gs::computed<T>(rows, cols, [=] __device__(index_t /*r*/, index_t c) { return in[c]; });
    const auto at_index = [=] __device__(index_t i) { out[i] = sum_of(in[i], one); };
    const auto call = [&] {
      if (kind == 0) gs::transform(from, to, increment, sweep.stream);
      else if (kind == 1) gs::transform(from, repeated, to, gs::plus{}, sweep.stream);
      else gs::for_each_index(shape.size(), at_index, sweep.stream);
    };
    const char* const kinds[] = {" block", " computed", " for_each_index"};
    sweep.measure(message(type_name<T>, " ", shape, kinds[kind]),
                  2 * shape.size() * index_t{sizeof(T)}, call, shape.size(),
                  [=] __device__(index_t i) {
                    return convert<int>(out[i]) == convert<int>(from(i / cols, i % cols)) +
                                                       (kind == 1 ? small_number(i % cols) : 1);
                  });
  }
};

/// Every other one is of the shape's transpose, so that the output has the short rows.
struct transposes {
  template <class T>
  static void run(memory_sweep& sweep, int turn) {
    const gs::extents shape = sweep.matrix_shape<T>();
    const index_t rows = shape[turn % 2];
    const index_t cols = shape[1 - turn % 2];
    const T* const in = sweep.input<T>(shape.size(), numbers{});
    T* const out = sweep.output<T>();
    sweep.measure(
        message(type_name<T>, " ", rows, "x", cols), 2 * shape.size() * index_t{sizeof(T)},
        [&] {
          gs::transpose(gs::row_major(in, rows, cols), gs::row_major(out, cols, rows),
                        sweep.stream);
        },
        shape.size(),
        [=] __device__(index_t i) {
          return convert<int>(out[i]) == small_number(i % rows * cols + i / rows);
        });
  }
};

/// The input element that belongs at each place of a permutation's output.
struct permuted_place {
  __device__ index_t operator()(index_t i) const {
    index_t place = 0;
    for (int a = rank - 1; a >= 0; i /= sizes[a--]) place += i % sizes[a] * strides[a];
    return place;
  }

  int rank;
  index_t sizes[6];  // both in the output's order
  index_t strides[6];
};

/// Axes of 6 to 96, and one that makes up the size.
struct permutations {
  template <class T>
  static void run(memory_sweep& sweep, int /*turn*/) {
    const int rank = 3 + sweep.source.below(4);
    if (rank == 3) of_rank<T>(sweep, std::make_index_sequence<3>{});
    if (rank == 4) of_rank<T>(sweep, std::make_index_sequence<4>{});
    if (rank == 5) of_rank<T>(sweep, std::make_index_sequence<5>{});
    if (rank == 6) of_rank<T>(sweep, std::make_index_sequence<6>{});
  }

  template <class T, std::size_t... Axes>
  static void of_rank(memory_sweep& sweep, std::index_sequence<Axes...> /*axes*/) {
    constexpr int rank = sizeof...(Axes);
    std::vector<index_t> sizes;
    index_t rest = 0;
    while (rest < 2) {
      sizes.clear();
      rest = swept_bytes / sizeof(T);
      for (int a = 1; a < rank; ++a) rest /= sizes.emplace_back(sweep.source.size(6, 96));
    }
    sizes.insert(sizes.begin() + sweep.source.below(rank), rest);
    std::vector<std::size_t> order{Axes...};
    while (std::is_sorted(order.begin(), order.end())) {
      for (int a = 1; a < rank; ++a)
        std::iter_swap(order.begin() + a, order.begin() + sweep.source.below(a + 1));
    }

    const gs::extents shape{sizes[Axes]...};
    const auto tensor = gs::detail::packed_tensor<T>(nullptr, shape);
    const permuted_place source{rank, {sizes[order[Axes]]...}, {tensor.strides[order[Axes]]...}};
    const gs::span in(sweep.input<T>(shape.size(), numbers{}), shape.size());
    const gs::span out(sweep.output<T>(), shape.size());
    measure(
        sweep, message(type_name<T>, " ", shape, " to ", order[Axes]...),
        [&] { gs::permute(in, out, shape, order, sweep.stream); }, out, source);
  }

  template <class T>
  static void measure(memory_sweep& sweep, const std::string& name,
                      const std::function<void()>& call, gs::span<T> out,
                      const permuted_place& source) {
    sweep.measure(
        name, 2 * out.size() * index_t{sizeof(T)}, call, out.size(),
        [=] __device__(index_t i) { return convert<int>(out[i]) == small_number(source(i)); });
  }
};

}  // namespace sweeps

std::vector<test_case> layout_sweep_cases() {
  return {{"any_elementwise", [] { return sweep_all_types<sweeps::elementwise>(18); }},
          {"any_transpose", [] { return sweep_all_types<sweeps::transposes>(19); }},
          {"any_permute", [] { return sweep_all_types<sweeps::permutations>(20); }}};
}

}  // namespace bench
