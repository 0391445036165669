#include "sweep.hpp"

#include "best_cublas.hpp"
#include "shape_source.cuh"

#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <map>
#include <optional>

namespace bench {
namespace {

using gs::index_t;
using product_call = std::function<void(const operands&)>;

constexpr double graph_microseconds = 1500;
constexpr double trial_microseconds = 150;  // for choosing among many ways

/// Calls `f` with `memory` as a pointer to elements of `type`.
template <class F>
void with_elements(cudaDataType type, void* memory, F f) {
  if (type == CUDA_R_16BF) f(static_cast<__nv_bfloat16*>(memory));
  else if (type == CUDA_R_8F_E4M3) f(static_cast<__nv_fp8_e4m3*>(memory));
  else if (type == CUDA_R_32F) f(static_cast<float*>(memory));
  else f(static_cast<double*>(memory));
}

template <class T>
__global__ void count_far(const T* got, const T* expected, index_t n, double absolute,
                          double relative, unsigned* far) {
  for (const index_t i : gs::grid_stride(n)) {
    const auto y = static_cast<double>(expected[i]);
    if (!(fabs(static_cast<double>(got[i]) - y) <= absolute + relative * fabs(y)))
      atomicAdd(far, 1U);
  }
}

/// Empties L2 of all else. A store would leave lines for the next kernel to write back.
__global__ void read_all(gs::span<uint4> zeros) {
  for (const index_t i : gs::grid_stride(zeros.size())) {
    if (zeros[i].x != 0) zeros[i].x = 0;
  }
}

/// Memory for many copies of an operand, far larger than L2.
class arena {
 public:
  /// Holds random elements of `type`, and at least one operand of `bytes`.
  void prepare(cudaDataType type, std::size_t bytes, std::uint64_t seed) {
    constexpr std::size_t least = 512 << 20;
    if (type == type_ && bytes <= memory_.size_bytes()) return;
    if (bytes > memory_.size_bytes())
      memory_ = gs::device_buffer<std::byte>(gs::detail::round_up(bytes, least), gs::uninitialized);
    with_elements(type, memory_.data(), [&]<class T>(T* elements) {
      fill_random(gs::span(elements, memory_.size_bytes() / sizeof(T)), seed, 1);
    });
    type_ = type;
  }

  [[nodiscard]] void* copy(std::size_t index, std::size_t bytes) {
    const std::size_t pitch = gs::detail::round_up(bytes, 1024);
    return memory_.data() + index % (memory_.size_bytes() / pitch) * pitch;
  }

 private:
  gs::device_buffer<std::byte> memory_;
  std::optional<cudaDataType> type_;
};

struct arenas {
  arena a;
  arena b;
  arena c;
};

/// One shape, with cuBLAS's result to check against.
class trial {
 public:
  trial(const sweep_shape& what, arenas& memory, const gs::stream& stream)
      : of_(what.of),
        s_(what.sizes),
        memory_(memory),
        stream_(stream),
        peer_(of_, s_, stream),
        expected_(output_bytes(), gs::uninitialized) {
    memory.a.prepare(of_.type, bytes(s_.m, s_.k), 1);
    memory.b.prepare(of_.type, bytes(s_.k, s_.n), 2);
    memory.c.prepare(of_.output_type, output_bytes(), 3);
    gs::check(cudaDeviceSynchronize());
    operands first = copy(0);
    first.c = expected_.data();
    peer_.run_accurately(first);
  }

  [[nodiscard]] std::string name() const {
    return gs::detail::message(of_.label, " ",
                               s_.count == 1 ? "" : gs::detail::message(s_.count, "*"), s_.m, "x",
                               s_.n, "x", s_.k);
  }

  /// `copy_speed` is in bytes for each microsecond, and matters only if the peer is a copy.
  timing measure(sweep_peer peer, double copy_speed) {
    const product_call ours = [&](const operands& x) { of_.run(x, stream_); };
    const std::string kernel = of_.kernel_name(copy(0));
    check(ours, kernel);
    product_call theirs = ours;
    if (peer == sweep_peer::best_cublas) theirs = fastest_peer();
    if (peer == sweep_peer::own_ieee)
      theirs = [this, ieee = float_subject()](const operands& x) { ieee.run(x, stream_); };
    const int calls = calls_in(graph_microseconds, ours);
    const schedule plan{.calls = 1, .samples = 5};
    timing replayed = compare(graph_of(ours, calls), graph_of(theirs, calls), plan);
    const int eager_calls = std::min(calls, 100);
    timing eager = compare(loop_of(ours, eager_calls), loop_of(theirs, eager_calls),
                           {.calls = 1, .by = clock::wall, .samples = 3});
    if (peer == sweep_peer::copy) {
      const double copy_time =
          static_cast<double>(bytes(s_.m, s_.k) + bytes(s_.k, s_.n) + output_bytes()) / copy_speed;
      replayed.peer = copy_time * calls;
      eager.peer = copy_time * eager_calls;
    }
    timing result{replayed.ours / calls, replayed.peer / calls};
    std::fprintf(stderr, "  %.3f\t%.2f\t%.2f\t%.3f\t%s\t%s\n", result.ratio(), result.ours,
                 result.peer, eager.ratio(), name().c_str(), kernel.c_str());
    return result;
  }

  /// Checks and times the candidates that have any chance: the cheapest, the cheapest of each
  /// kernel, and a sample of the rest. A bad choice then shows as a faster line than the first.
  void print_plans() {
    gs::detail::candidate_list all = of_.candidates(copy(0));
    std::erase_if(all, [](const auto& c) { return c.rank == gs::detail::gemm_rank::last_resort; });
    std::stable_sort(all.begin(), all.end(),
                     [](const auto& x, const auto& y) { return x.nanoseconds < y.nanoseconds; });
    std::map<gs::detail::cost_row, int> of_row;
    for (std::size_t i = 0; i < all.size() && all[i].nanoseconds < 2.5 * all[0].nanoseconds; ++i) {
      const gs::detail::gemm_candidate& candidate = all[i];
      if (++of_row[candidate.row] > 3 && i >= 12 &&
          random_bits(options().seed, static_cast<index_t>(i) + s_.m) % i >= 8)
        continue;
      const product_call call = [&](const operands& x) {
        of_.run_candidate(x, candidate, stream_);
      };
      check(call, candidate.config.name());
      std::printf("plan\t%s\t%s_stages%d\t%d\t%.3f", name().c_str(),
                  candidate.config.name().c_str(), candidate.config.stages,
                  static_cast<int>(candidate.row), trial_time(call, candidate.nanoseconds / 1000));
      for (int term = 0; term < static_cast<int>(gs::detail::cost_term::count); ++term)
        std::printf("\t%.6g", candidate.terms[static_cast<gs::detail::cost_term>(term)]);
      std::printf("\n");
    }
  }

 private:
  [[nodiscard]] std::size_t bytes(int rows, int cols) const {
    return static_cast<std::size_t>(index_t{rows} * cols * s_.count * of_.element_bytes);
  }

  [[nodiscard]] std::size_t output_bytes() const {
    return static_cast<std::size_t>(index_t{s_.m} * s_.n * s_.count * of_.output_bytes);
  }

  [[nodiscard]] operands copy(std::size_t index) const {
    return {s_, memory_.a.copy(index, bytes(s_.m, s_.k)), memory_.b.copy(index, bytes(s_.k, s_.n)),
            memory_.c.copy(index, output_bytes())};
  }

  void check(const product_call& call, const std::string& kernel) {
    const operands x = copy(0);
    gs::check(cudaMemsetAsync(x.c, 0xff, expected_.size_bytes(), stream_));
    call(x);

    // A typical sum is sqrt(k) / 3.
    const double relative = of_.type == CUDA_R_64F              ? 0x1p-44
                            : of_.output_type == CUDA_R_16BF    ? 0x1p-7
                            : of_.compute != CUBLAS_COMPUTE_32F ? 0x1p-9
                                                                : 0x1p-16;
    gs::device_buffer<unsigned> far(1, stream_);
    with_elements(of_.output_type, x.c, [&]<class T>(T* got) {
      gs::launch(count_far<T>, {.grid = 1024, .block = 256, .stream = stream_}, got,
                 reinterpret_cast<const T*>(expected_.data()), expected_.size_bytes() / sizeof(T),
                 relative * std::sqrt(s_.k), relative, far.data());
    });
    const unsigned count = far.to_host()[0];
    expect(count == 0, gs::detail::message(count, " elements of ", name(), " by ", kernel));
  }

  /// Each call gets the next copies of the operands.
  void enqueue(const product_call& call, int calls) {
    for (int i = 0; i < calls; ++i) call(copy(next_copy_++));
  }

  std::function<void()> loop_of(const product_call& call, int calls) {
    return [=, this] {
      enqueue(call, calls);
      stream_.synchronize();
    };
  }

  std::function<void()> graph_of(const product_call& call, int calls) {
    const auto graph =
        std::make_shared<gs::graph>(gs::graph::capture(stream_, [&] { enqueue(call, calls); }));
    return [graph] { graph->launch(); };
  }

  /// Of one call, after a first replay.
  double graph_time(const product_call& call, int calls) {
    const std::function<void()> replay = graph_of(call, calls);
    replay();
    gs::launch(read_all, {.grid = 1024, .block = 256},
               flushed_.span());  // and hides the next launch
    start_.record();
    replay();
    stop_.record();
    return 1000.0 * gs::elapsed_ms(start_, stop_) / calls;
  }

  double trial_time(const product_call& call, double expected_microseconds) {
    return graph_time(call,
                      static_cast<int>(std::ceil(trial_microseconds / expected_microseconds)));
  }

  int calls_in(double microseconds, const product_call& call) {
    const double one = graph_time(call, 1);
    return static_cast<int>(
        std::ceil(microseconds / (one > trial_microseconds ? one : trial_time(call, one))));
  }

  product_call fastest_peer() {
    const auto way = [this](std::size_t i) {
      return product_call([this, i](const operands& x) { peer_.run(i, x); });
    };
    const int calls = calls_in(2 * trial_microseconds, way(0));
    std::vector<double> times;
    times.reserve(peer_.size());
    for (std::size_t i = 0; i < peer_.size(); ++i) times.push_back(graph_time(way(i), calls));
    return way(
        static_cast<std::size_t>(std::min_element(times.begin(), times.end()) - times.begin()));
  }

  subject of_;
  shape s_;
  arenas& memory_;
  const gs::stream& stream_;
  cublas_ways peer_;
  gs::device_buffer<std::byte> expected_;
  gs::device_buffer<uint4> flushed_ = gs::device_buffer<uint4>(6 << 20);
  gs::event start_;
  gs::event stop_;
  std::size_t next_copy_ = 0;
};

}  // namespace

timing sweep(const std::vector<sweep_shape>& shapes, sweep_peer peer) {
  const double copy_speed = peer == sweep_peer::copy ? measure_copy_speed() : 0;
  const gs::stream stream;
  arenas memory;
  std::vector<timing> all;
  for (const sweep_shape& next : shapes) {
    trial one(next, memory, stream);
    all.push_back(one.measure(peer, copy_speed));
    if (options().plans) one.print_plans();
  }
  return summarize(all);
}

}  // namespace bench
