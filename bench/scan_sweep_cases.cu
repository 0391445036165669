// Scans of the rows and columns of matrices of any width, and sums and scans of any length.
#include "memory_sweep.cuh"
#include "peers.hpp"

namespace bench {
namespace sweeps {

template <bool AlongRows>
struct scans {
  template <class T>
  static void run(memory_sweep& sweep, int /*turn*/) {
    const gs::extents shape = sweep.matrix_shape<T>();
    const T* const in = sweep.input<T>(shape.size(), telescoping{shape[1], AlongRows});
    T* const out = sweep.output<T>();
    const auto from = gs::row_major(in, shape[0], shape[1]);
    const auto to = gs::row_major(out, shape[0], shape[1]);
    const auto call = [&] {
      if constexpr (AlongRows) gs::inclusive_scan_rows(from, to, gs::plus{}, sweep.stream);
      else gs::inclusive_scan_cols(from, to, gs::plus{}, sweep.stream);
    };
    sweep.measure(message(type_name<T>, " ", shape), 2 * shape.size() * index_t{sizeof(T)}, call,
                  shape.size(),
                  [=] __device__(index_t i) { return convert<double>(out[i]) == small_number(i); });
  }
};

/// Against CUB. Each call takes the next part of 512 MiB, so that its input is not in L2.
template <bool Scans>
struct lengths {
  template <class T>
  static void run(memory_sweep& sweep, int /*turn*/) {
    constexpr index_t arena = 2 * swept_bytes / sizeof(T);
    const int n = sweep.source.size(1000, 100000000);
    const index_t pitch = gs::detail::round_up(n, 256);
    const T* const in = sweep.input<T>(arena, telescoping{pitch, true});
    T* const out = sweep.output<T>();
    const range_call peer = Scans ? cub_scan(n, sweep.stream) : cub_sum(n, sweep.stream);
    const range_call ours = [&](const T* from, T* to) {
      if constexpr (Scans)
        gs::inclusive_scan(gs::span(from, n), gs::span(to, n), gs::plus{}, sweep.stream);
      else gs::sum_into(gs::span(from, n), to, sweep.stream);
    };
    index_t turn = 0;
    const auto next = [&](const range_call& call) -> std::function<void()> {
      return [&] {
        const index_t first = turn++ % (arena / pitch) * pitch;
        call(in + first, out + first);
      };
    };

    const int calls = static_cast<int>(std::ceil(1500 / (4 + n * 2e-6)));
    const auto replay = captured(next(ours), calls, sweep.stream);
    gs::check(cudaDeviceSynchronize());
    gs::check(cudaMemset(out, 0xff, arena * sizeof(T)));
    replay();
    const index_t last = (turn - 1) % (arena / pitch) * pitch;
    expect_each(
        Scans ? n : 1,
        [=]
        __device__(index_t i) { return out[last + i] == small_number(last + (Scans ? i : n - 1)); },
        message("results of length ", n));

    // Successive replays would find a short input in L2, so a memset flushes it.
    const auto cold = [&](const std::function<void()>& graph) {
      std::vector<double> times;
      for (int i = 0; i < 5; ++i) {
        gs::event start;
        gs::event stop;
        gs::check(cudaMemsetAsync(out + arena, 0, 128 << 20));
        start.record();
        graph();
        stop.record();
        times.push_back(1000.0 * gs::elapsed_ms(start, stop) / calls);
      }
      return median(times);
    };
    const auto loop = [&](const range_call& call) {
      return [&, one = next(call)] {
        for (int i = 0; i < std::min(calls, 100); ++i) one();
        sweep.stream.synchronize();
      };
    };
    const timing eager =
        compare(loop(ours), loop(peer), {.calls = 1, .by = clock::wall, .samples = 3});
    sweep.record({cold(replay), cold(captured(next(peer), calls, sweep.stream))}, eager.ratio(),
                 message(type_name<T>, " ", n));
  }
};

}  // namespace sweeps

std::vector<test_case> scan_sweep_cases() {
  using bf16 = __nv_bfloat16;
  return {
      {"any_row_scans", [] { return sweep_types<sweeps::scans<true>, bf16, float, double>(14); }},
      {"any_col_scans", [] { return sweep_types<sweeps::scans<false>, bf16, float, double>(15); }},
      {"any_size_sum", [] { return sweep_types<sweeps::lengths<false>, float>(16); }},
      {"any_size_scan", [] { return sweep_types<sweeps::lengths<true>, float>(17); }}};
}

}  // namespace bench
