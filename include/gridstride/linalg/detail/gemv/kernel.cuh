// A matrix times a vector, at the speed of memory for any shape. A block's threads divide into some
// that share a sum over K and some that take different rows. If the rows are too few to fill the
// GPU, blocks share K too, and a second kernel adds their sums in a fixed order.
#pragma once

#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/linalg/detail/gemv/problem.cuh>
#include <gridstride/linalg/detail/split_k.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <string>

namespace gridstride::detail {

struct gemv_tuning {
  static constexpr int threads = shared_sum_threads;

  // In a row-major matrix a thread takes this many rows, and loads `x` once for them all.
  static constexpr int rows = 4;

  // The loads of the matrix that a thread has in flight: vectors, or elements where it is
  // unaligned.
  static constexpr int loads = 8;
  static constexpr int narrow_loads = 16;

  // K is split if there are fewer than `few_blocks` for each SM, to make `many_blocks`. A piece
  // smaller than `piece_bytes` would not repay the second kernel.
  static constexpr int few_blocks = 4;
  static constexpr int many_blocks = 16;
  static constexpr index_t piece_bytes = 64 << 10;
};

template <class Acc>
struct gemv_schedule {
  extents<3> jobs;  // batches, pieces of K, and blocks of rows
  index_t piece_length;
  int k_threads;
  bool vectors;   // whether the operands can be loaded in vectors
  Acc* partials;  // for each piece, a sum for each row of each matrix
};

/// One thread's rows of one matrix.
template <class Problem>
class gemv_share {
  using T = typename Problem::input;
  using Acc = typename Problem::accumulator;
  static constexpr bool along_k = Problem::along_k;

 public:
  static constexpr int width = vector_width<8, T>;
  static constexpr int count = along_k ? gemv_tuning::rows : width;
  using sums_type = slots<Acc, count>;

  __device__ gemv_share(const Problem& p, sharing_thread<along_k> me, index_t batch, index_t block,
                        bool vectors)
      : a_(p.a[batch]),
        x_(p.x[batch]),
        me_(me),
        vectorized_(vectors),
        row_step_(!along_k && vectors ? 1 : me.row_threads),
        first_row_(block * me.row_threads * count +
                   (!along_k && vectors ? me.row * count : me.row)) {}

  [[nodiscard]] __device__ index_t row(int i) const { return first_row_ + i * row_step_; }

  /// Sums this thread's share of the products from `first` to `last`.
  __device__ __forceinline__ void sum(index_t first, index_t last, sums_type& sums) const {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < count; ++i) sums[i] = convert<Acc>(0);
    if (first_row_ >= a_.rows() || first >= last) return;
    const index_t middle = !vectorized_ ? first : along_k ? last - last % width : last;
    add_products<width>(first, middle, sums);
    add_products<1>(middle, last, sums);
  }

 private:
  /// Loads `Width` elements at a time, along the lines of the matrix. A load past the last row or
  /// the end of K repeats another, so that all can be issued together.
  template <int Width>
  __device__ __forceinline__ void add_products(index_t first, index_t last, sums_type& sums) const {
    constexpr int depth = along_k ? Width : 1;
    constexpr int runs = along_k ? count : count / Width;
    constexpr int turns = (Width == width ? gemv_tuning::loads : gemv_tuning::narrow_loads) / runs;
    const int step = me_.k_threads * depth;
    const T* starts[static_cast<std::size_t>(runs)];
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < runs; ++i) starts[i] = &a_(lesser(row(i), a_.rows() - 1), 0);

    GRIDSTRIDE_UNROLL_BY(1)
    for (index_t k = first + me_.k * depth; k < last; k += turns * step) {
      const auto left = static_cast<int>(lesser(last - k, turns * step));
      slots<T, depth> x[static_cast<std::size_t>(turns)];
      slots<T, count * depth> a[static_cast<std::size_t>(turns)];
      GRIDSTRIDE_UNROLL
      for (int turn = 0; turn < turns; ++turn) {
        const index_t at = k + (turn * step < left ? turn * step : 0);
        load<depth>(x[turn].items, depth == 1 ? &x_[at] : x_.data() + at);
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < runs; ++i)
          load<Width, arch::space::streamed>(&a[turn][i * Width], starts[i] + at * a_.col_stride());
      }
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < turns * count * depth; ++i) {
        const int turn = i / (count * depth);
        if (turn > 0 && turn * step >= left) continue;
        Acc& total = sums[i / depth % count];
        total = Problem::algebra::add_product(total, convert<Acc>(a[turn][i % (count * depth)]),
                                              convert<Acc>(x[turn][i % depth]));
      }
    }
  }

  /// The matrix is streamed, or it would push the vectors and partial sums out of the caches.
  template <int Width, arch::space Space = arch::space::global>
  __device__ __forceinline__ static void load(T* to, const T* from) {
    if constexpr (Width == 1) *to = *from;
    else load_vector<Width, Space>(to, from);
  }

  typename decltype(Problem::a)::matrix_type a_;
  strided_view<const T> x_;
  sharing_thread<along_k> me_;
  bool vectorized_;
  int row_step_;
  index_t first_row_;
};

/// Finishes row `i`, counting through the batch.
template <class Problem>
struct gemv_finisher {
  __device__ void operator()(const typename Problem::accumulator& sum, index_t i) const {
    p.write(sum, i / p.a.rows(), i % p.a.rows());
  }

  Problem p;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Problem>
__global__ void __launch_bounds__(gemv_tuning::threads,
                                  sizeof(typename Problem::input) == 4 ? 3 : 2)
    gemv_kernel(const Problem p, const gemv_schedule<typename Problem::accumulator> schedule) {
  const sharing_thread<Problem::along_k> me(schedule.k_threads);
  begin_kernel();
  const auto [batch, piece, block] = this_block(schedule.jobs);
  const gemv_share<Problem> mine(p, me, batch, block, schedule.vectors);
  const index_t first = piece * schedule.piece_length;
  typename gemv_share<Problem>::sums_type sums;
  mine.sum(first, lesser(first + schedule.piece_length, p.a.cols()), sums);
  me.gather(sums);
  if (me.k != 0) return;
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < gemv_share<Problem>::count; ++i) {
    const index_t row = mine.row(i);
    if (row >= p.a.rows()) continue;
    if (schedule.partials == nullptr) p.write(sums[i], batch, row);
    else schedule.partials[(piece * p.a.count() + batch) * p.a.rows() + row] = sums[i];
  }
}

/// A way to solve a `gemv_problem` that has rows.
template <class Problem>
class gemv_plan {
  using accumulator = typename Problem::accumulator;
  using share = gemv_share<Problem>;
  static constexpr int threads = gemv_tuning::threads;

 public:
  gemv_plan(const Problem& p, bool may_split) : p_(p) {
    // Enough threads to follow the memory in long runs, and as many on K as have work there.
    const index_t k = p.a.cols();
    const index_t vectors = ceil_div(Problem::along_k ? k : p.a.rows(), share::width);
    const int least = threads / threads_for(Problem::along_k ? threads : vectors, threads);
    k_threads_ = Problem::along_k
                     ? threads_for(vectors / 2, threads)
                     : greater(threads_for(k / gemv_tuning::loads, threads / warp_size), least);

    const int block_rows = threads / k_threads_ * share::count;
    blocks_ = ceil_div(p.a.rows(), block_rows);
    const index_t sms = device_attribute(cudaDevAttrMultiProcessorCount);
    const index_t jobs = p.a.count() * blocks_;
    const index_t job_bytes = lesser(p.a.rows(), block_rows) * k * size_of<typename Problem::input>;
    const index_t pieces =
        may_split && jobs < gemv_tuning::few_blocks * sms
            ? lesser(gemv_tuning::many_blocks * sms / jobs, job_bytes / gemv_tuning::piece_bytes)
            : 1;
    piece_length_ =
        round_up(ceil_div(greater(k, 1), greater(pieces, 1)), k_threads_ * share::width);
    pieces_ = ceil_div(greater(k, 1), piece_length_);
  }

  [[nodiscard]] bool splits() const { return pieces_ > 1; }
  [[nodiscard]] std::string name() const {
    return message("gemv", splits() ? message("_split", pieces_) : "");
  }
  [[nodiscard]] std::size_t scratch_bytes() const {
    return splits() ? bytes_of<accumulator>(pieces_ * outputs()) : 0;
  }

  void run(void* scratch, const exec& on) const {
    auto* const partials = splits() ? static_cast<accumulator*>(scratch) : nullptr;
    const extents jobs{p_.a.count(), pieces_, blocks_};
    enqueue_all("gemv", gemv_kernel<Problem>, jobs.size(), threads, 0, on, p_,
                {jobs, piece_length_, k_threads_, is_vectorized(), partials});
    if (splits())
      join_pieces("gemv", row_major(partials, pieces_, outputs()), gemv_finisher<Problem>{p_}, on);
  }

 private:
  [[nodiscard]] index_t outputs() const { return p_.a.count() * p_.a.rows(); }

  [[nodiscard]] bool is_vectorized() const {
    const auto whole = [](index_t elements) { return elements % share::width == 0; };
    const auto& a = p_.a;
    const auto& x = p_.x;
    return arch::is_aligned(a.first().data(), widest_access) && whole(a.first().ld()) &&
           whole(a.stride()) &&
           (Problem::along_k ? arch::is_aligned(x.first.data(), widest_access) &&
                                   x.first.stride() == 1 && whole(x.stride)
                             : whole(a.rows()));
  }

  Problem p_;
  int k_threads_;
  index_t blocks_;  // of rows, in each matrix
  index_t piece_length_;
  index_t pieces_;
};

/// Offers the fastest plan, and then one that needs no scratch.
template <class Problem, class Accept>
void offer_gemv(const Problem& p, Accept accept) {
  if (!accept(gemv_plan(p, true))) accept(gemv_plan(p, false));
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
