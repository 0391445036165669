// Products whose shapes are drawn from a seed, so that no tuning can know them. Shapes are M, N, K.
#include "shape_source.cuh"
#include "sweep.hpp"

#include <cuda_bf16.h>

namespace bench {
namespace {

shape sides(shape_source& source, int least, int most, int step = 1) {
  return {source.size(least, most, step), source.size(least, most, step),
          source.size(least, most, step)};
}

/// `draw(source, i)` gives shape `i`.
template <class Draw>
timing sweep_of(int number, sweep_peer peer, Draw draw) {
  shape_source source(number);
  std::vector<sweep_shape> shapes;
  shapes.reserve(static_cast<std::size_t>(options().shapes));
  for (int i = 0; i < options().shapes; ++i) shapes.push_back(draw(source, i));
  std::stable_sort(
      shapes.begin(), shapes.end(),  // so that the operands are filled once for each type
      [](const sweep_shape& a, const sweep_shape& b) { return a.of.type < b.of.type; });
  return sweep(shapes, peer);
}

subject either_bf16(int i) { return i % 2 == 0 ? bf16_subject() : bf16_k_major_subject(); }
subject any_type(int i) {
  return i % 3 == 0 ? bf16_subject() : i % 3 == 1 ? float_subject() : double_subject();
}

timing aligned() {
  return sweep_of(1, sweep_peer::best_cublas, [](shape_source& source, int i) {
    return sweep_shape{either_bf16(i), sides(source, 64, 9000, 8)};
  });
}

timing aligned_portable() {
  return sweep_of(1, sweep_peer::best_cublas, [](shape_source& source, int /*i*/) {
    return sweep_shape{portable_subject(), sides(source, 64, 9000, 8)};
  });
}

/// Linear layers for any number of tokens, and in every tenth shape one of attention's two
/// products.
timing models() {
  return sweep_of(2, sweep_peer::best_cublas, [](shape_source& source, int i) {
    constexpr int heads = 96;
    if (i % 10 != 9) {
      return sweep_shape{
          bf16_k_major_subject(),
          {source.size(1, 8192), source.size(768, 32768, 256), source.size(768, 32768, 256)}};
    }
    const int tokens = source.size(128, 4096, 8);
    return i % 20 == 9 ? sweep_shape{bf16_k_major_subject(), {tokens, tokens, 64, heads}}
                       : sweep_shape{bf16_subject(), {tokens, 64, tokens, heads}};
  });
}

timing unaligned() {
  return sweep_of(3, sweep_peer::best_cublas, [](shape_source& source, int i) {
    return sweep_shape{either_bf16(i), sides(source, 20, 9000)};
  });
}

/// Two thirds of the shapes are aligned.
timing wide_type(int number, const subject& of, int most,
                 sweep_peer peer = sweep_peer::best_cublas) {
  return sweep_of(number, peer, [&](shape_source& source, int i) {
    return sweep_shape{of, i % 3 == 2 ? sides(source, 20, most) : sides(source, 64, most, 8)};
  });
}

/// The largest operand has 2^24 elements.
timing small_batches() {
  return sweep_of(8, sweep_peer::copy, [](shape_source& source, int i) {
    shape s = sides(source, 2, 32);
    s.count = (1 << 24) / std::max({s.m * s.k, s.k * s.n, s.m * s.n});
    return sweep_shape{any_type(i), s};
  });
}

timing tall() {
  return sweep_of(9, sweep_peer::copy, [](shape_source& source, int i) {
    shape s = sides(source, 2, 32);
    (i % 2 == 0 ? s.m : s.k) = 1 << 20;
    return sweep_shape{any_type(i), s};
  });
}

/// Stands for a collective: each block keeps an SM to itself, and spins on a flag in device memory.
/// On some hosts, polling host memory instead slows every other kernel by a seventh.
__global__ void hold_sm(volatile int* started, const volatile int* released) {
  started[blockIdx.x] = 1;
  while (*released == 0) continue;
}

/// The peer is the same call with the GPU to itself.
timing shared_gpu() {
  constexpr int side = 8192;
  constexpr int held = 8;
  const auto in = random_reals<__nv_bfloat16>(2 * side * side, 1);
  gs::device_buffer<__nv_bfloat16> out(side * side);
  const operands x{{side, side, side}, in.data(), in.data() + side * side, out.data()};
  const gs::stream ours;
  const gs::stream theirs;
  gs::pinned_buffer<int> flags(held);
  gs::device_buffer<int> released(1);
  volatile int* const flag = flags.data();
  const auto median_time = [&] {
    std::vector<double> times;
    for (int i = 0; i < 9; ++i) {
      gs::event start;
      gs::event stop;
      start.record(ours);
      bf16_subject().run(x, ours);
      stop.record(ours);
      times.push_back(1000.0 * gs::elapsed_ms(start, stop));
    }
    return median(times);
  };
  const auto time_beside = [&] {
    std::fill_n(flag, held, 0);
    gs::check(cudaMemsetAsync(released.data(), 0, sizeof(int), theirs));
    gs::launch(hold_sm, {.grid = held, .block = 32, .shared_bytes = 200 << 10, .stream = theirs},
               flag, released.data());
    while (std::find(flag, flag + held, 0) != flag + held) continue;
    const double time = median_time();
    gs::check(cudaMemcpyAsync(released.data(), flags.data(), sizeof(int), cudaMemcpyDefault, ours));
    theirs.synchronize();
    return time;
  };

  gs::check(cudaDeviceSynchronize());
  bf16_subject().run(x, ours);
  const auto expected = out.clone();
  gs::check(cudaMemset(out.data(), 0, out.size_bytes()));
  gs::check(cudaDeviceSynchronize());
  time_beside();
  expect(same(out, expected), "the product depends on its neighbour");

  // The clock falls as the GPU warms. So after a warm-up the two alternate
  // in a random order, and each gets its mean.
  timing means{0, 0};
  constexpr int rounds = 60;
  for (int i = -rounds / 4; i < rounds; ++i) {
    const bool alone_first = random_bits(1, i + rounds) % 2 == 0;
    const double first = alone_first ? median_time() : time_beside();
    const double second = alone_first ? time_beside() : median_time();
    if (i < 0) continue;
    means.ours += (alone_first ? second : first) / rounds;
    means.peer += (alone_first ? first : second) / rounds;
  }
  std::fprintf(stderr, "  %s\n", bf16_subject().kernel_name(x).c_str());
  return means;
}

}  // namespace

std::vector<test_case> gemm_sweep_cases() {
  return {
      {"gemm_bf16", aligned},
      {"gemm_bf16_models", models},
      {"gemm_bf16_unaligned", unaligned},
      {"gemm_float", [] { return wide_type(4, float_subject(), 5000); }},
      {"gemm_double", [] { return wide_type(5, double_subject(), 5000); }},
      {"gemm_split", [] { return wide_type(4, split_subject(), 5000); }},
      {"gemm_tf32", [] { return wide_type(7, tf32_subject(), 9000); }},
      {"gemm_split_ieee", [] { return wide_type(4, split_subject(), 5000, sweep_peer::own_ieee); }},
      {"gemm_tf32_ieee", [] { return wide_type(7, tf32_subject(), 9000, sweep_peer::own_ieee); }},
      {"gemm_small_batches", small_batches},
      {"gemm_tall", tall},
      {"gemm_shared_gpu", shared_gpu},
      {"gemm_bf16_portable", aligned_portable}};
}

}  // namespace bench
