// Copies a box of small matrices between global and shared memory, 16 bytes at a time.
#pragma once

#include <gridstride/arch/async_copy.cuh>
#include <gridstride/arch/prefetch.cuh>
#include <gridstride/core/batched.hpp>
#include <gridstride/core/detail/fast_divisor.hpp>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/device/rank.cuh>
#include <gridstride/linalg/detail/sliced_k.cuh>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace gridstride::detail {

/// Something for each of the three dimensions of a batch.
template <class Index>
struct box_shape {
  Index matrices;
  Index rows;
  Index cols;
};

/// Box number `index` of `matrix`. `shorter` is what it lacks of a whole box, which is 0
/// except for the last.
struct box_place {
  int matrix;
  int index;
  int shorter;
};

/// A box in shared memory, in its own rows and columns, whichever way they are stored.
template <class T>
struct shared_box {
  /// The element that is `offset` bytes after another. Offsets that all threads share cost no
  /// instruction.
  __device__ __forceinline__ static T& after(T* element, int offset) {
    return *reinterpret_cast<T*>(reinterpret_cast<std::byte*>(element) + offset);
  }

  [[nodiscard]] __device__ __forceinline__ T* at(int matrix, int row, int col) const {
    return &after(first, matrix * strides.matrices + row * strides.rows + col * strides.cols);
  }

  [[nodiscard]] __device__ __forceinline__ shared_box from(int matrix, int row, int col) const {
    return {at(matrix, row, col), strides};
  }

  T* first;
  box_shape<int> strides;  // in bytes
};

/// Moves the boxes of a batch in or out of shared memory. They lie in a sequence along one
/// dimension, and have one shape, except that the last is shorter. Each matrix of the batch may
/// have such a sequence.
///
/// Every element's address in shared memory is congruent to its global one modulo 16 bytes. A run
/// of consecutive elements therefore moves in aligned vectors wherever it starts, and only its two
/// ends go element by element. Packed rows, and then packed matrices, merge into one run.
template <class T, int Threads>
class box_copier {
  using element = std::remove_const_t<T>;
  static constexpr int size = sizeof(T);
  static constexpr int width = per_vector<T>;

 public:
  /// `shape` is in the rows and columns of `m`. `along` has 1 for the dimension of the sequence and
  /// 0 for the others, or only zeros if the same box serves the whole sequence.
  template <layout L>
  box_copier(batched_view<T, L> m, box_shape<int> shape, box_shape<int> along)
      : data_(m.first().data()),
        row_stride_(m.first().ld()),
        matrix_stride_(m.count() == 1 ? 0 : m.stride()) {
    const auto as_stored = [](box_shape<int> s) {
      return L == layout::row_major ? s : box_shape<int>{s.matrices, s.cols, s.rows};
    };
    const auto [matrices, rows, length] = as_stored(shape);
    const box_shape<int> axis = as_stored(along);
    box_stride_ = axis.matrices * matrices * matrix_stride_ + axis.rows * rows * row_stride_ +
                  axis.cols * length;
    row_pitch_ = pitch(length, row_stride_);
    matrix_pitch_ = matrices == 1 ? 0 : pitch(rows * row_pitch_, matrix_stride_);
    strides_ = as_stored({matrix_pitch_ * size, row_pitch_ * size, size});
    bytes_ =
        round_up(greater(matrices * matrix_pitch_, rows * row_pitch_) + width - 1, width) * size;

    // Padding can interrupt a run only between its vectors.
    const bool is_aligned =
        arch::is_aligned(data_, swizzle_vector_bytes) && matrix_stride_ % width == 0;
    const bool pads_rows = row_pitch_ != length;
    const bool pads_matrices = matrix_pitch_ != rows * row_pitch_;
    const bool merges_rows = row_stride_ == length && (!pads_rows || is_aligned);
    const bool merges_matrices = merges_rows && matrices > 1 && matrix_stride_ == rows * length &&
                                 (!pads_matrices || is_aligned);
    if (merges_rows && pads_rows) padded_row_ = length / width;
    if (merges_matrices && pads_matrices) padded_matrix_ = rows * length / width;

    const auto runs_of = [&, s = as_stored(shape)](int shorter) {
      const box_shape<int> b{s.matrices - shorter * axis.matrices, s.rows - shorter * axis.rows,
                             s.cols - shorter * axis.cols};
      if (merges_matrices) return runs{1, b.matrices * b.rows * b.cols};
      return merges_rows ? runs{b.matrices, b.rows * b.cols} : runs{b.matrices * b.rows, b.cols};
    };
    whole_ = runs_of(0);
    fewer_ = {whole_.count - runs_of(1).count, whole_.length - runs_of(1).length};
    runs_in_matrix_ = merges_rows ? 1 : rows;
    lanes_ = threads_for(ceil_div(whole_.length, width),
                         greater(Threads / threads_for(whole_.count, Threads), warp_size));
  }

  /// The shared memory that a box takes, which is whole vectors.
  [[nodiscard]] __host__ __device__ int bytes() const { return bytes_; }

  [[nodiscard]] __device__ __forceinline__ T* origin(const box_place& box) const {
    return data_ + (box.matrix * matrix_stride_ + box.index * box_stride_);
  }

  /// Where a box lies in `memory`, which is aligned to 16 bytes.
  [[nodiscard]] __device__ __forceinline__ shared_box<element> place(void* memory,
                                                                     const box_place& box) const {
    return {static_cast<element*>(memory) +
                reinterpret_cast<std::uintptr_t>(origin(box)) / size % width,
            strides_};
  }

  /// Asks L2 for a box, which a kernel may do before it waits for the one before. Rows that are not
  /// in a few long runs are left out.
  __device__ __forceinline__ void prefetch(const box_place& box) const {
    if (whole_.count > warp_size || thread_x() >= whole_.count - box.shorter * fewer_.count) return;
    const auto [matrix, row] = runs_in_matrix_.divide(thread_x());
    arch::prefetch_range(
        origin(box) + (matrix * matrix_stride_ + row * row_stride_),
        static_cast<unsigned>((whole_.length - box.shorter * fewer_.length) * size));
  }

  /// Starts copying a box into `memory`. The caller commits and waits.
  __device__ __forceinline__ void load(void* memory, const box_place& box) const {
    for_each_part(
        memory, box,
        [](element* to, T* from) { arch::copy_async<swizzle_vector_bytes>(to, from, true); },
        [](element* to, T* from) {
          if constexpr (size >= 4) arch::copy_async<size>(to, from, true);
          else *to = *from;
        });
  }

  __device__ __forceinline__ void store(void* memory, const box_place& box) const {
    for_each_part(
        memory, box,
        [](element* from, T* to) {
          arch::word<swizzle_vector_bytes> vector;
          arch::load<arch::space::shared, swizzle_vector_bytes>(&vector, from);
          arch::store<arch::space::global, swizzle_vector_bytes>(to, &vector);
        },
        [](element* from, T* to) { *to = *from; });
  }

 private:
  struct runs {
    int count;
    int length;
  };

  /// The least pitch for `length` elements that is congruent to `stride`. An even number of whole
  /// vectors would put the same column of neighbouring rows in few banks, so it gets one more.
  static int pitch(int length, index_t stride) {
    const int congruent = length + static_cast<int>((stride - length) & (width - 1));
    return congruent % (2 * width) == 0 ? congruent + width : congruent;
  }

  /// Calls `vector(shared, global)` for each whole vector of the box, and `single` for each other
  /// element.
  template <class Vector, class Single>
  __device__ __forceinline__ void for_each_part(void* memory, const box_place& box, Vector vector,
                                                Single single) const {
    T* const first = origin(box);
    element* const shared = place(memory, box).first;
    const int length = whole_.length - box.shorter * fewer_.length;
    const auto copy_run = [&](element* in_shared, T* in_global, int lane, int lanes) {
      const int head = lesser(
          static_cast<int>(-reinterpret_cast<std::uintptr_t>(in_global) / size % width), length);
      const auto vectors = static_cast<int>(static_cast<unsigned>(length - head) / width);
      GRIDSTRIDE_UNROLL_BY(1)
      for (int i = lane; i < vectors; i += lanes) {
        const int padded = i + padded_row_.divide(i).quotient + padded_matrix_.divide(i).quotient;
        vector(in_shared + head + padded * width, in_global + head + i * width);
      }
      GRIDSTRIDE_UNROLL_BY(1)
      for (int i = lane; i < length - vectors * width; i += lanes) {
        const int at = i < head ? i : i + vectors * width;
        single(in_shared + at, in_global + at);
      }
    };
    if (whole_.count == 1) return copy_run(shared, first, thread_x(), Threads);

    const auto [first_run, lane] = lanes_.divide(thread_x());
    GRIDSTRIDE_UNROLL_BY(1)
    for (int run = first_run; run < whole_.count - box.shorter * fewer_.count;
         run += lanes_.divide(Threads).quotient) {
      const auto [matrix, row] = runs_in_matrix_.divide(run);
      copy_run(shared + (matrix * matrix_pitch_ + row * row_pitch_),
               first + (matrix * matrix_stride_ + row * row_stride_), lane, lanes_.value());
    }
  }

  T* data_;
  index_t row_stride_;  // these five are between stored rows, matrices and boxes, in elements
  index_t matrix_stride_;
  index_t box_stride_;
  int row_pitch_;
  int matrix_pitch_;
  box_shape<int> strides_;
  int bytes_;
  runs whole_;
  runs fewer_;  // for each element by which a box is shorter
  fast_divisor<int> runs_in_matrix_;
  fast_divisor<int> lanes_;                   // the threads that share a run
  fast_divisor<int> padded_row_ = INT32_MAX;  // in a run, a vector of padding follows every so many
  fast_divisor<int> padded_matrix_ = INT32_MAX;
};

}  // namespace gridstride::detail
