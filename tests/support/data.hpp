// Seeded inputs, awkward element types, and device arrays with guard bands.
#pragma once

#include "support/check.hpp"

#include <gridstride/core/batched.hpp>
#include <gridstride/core/number.hpp>
#include <gridstride/runtime/device_buffer.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

namespace test {

/// The same numbers from every standard library.
class random {
 public:
  explicit random(index_t seed) : state_(static_cast<std::uint64_t>(seed)) {}

  std::uint32_t bits() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::uint32_t>(((state_ >> 29 ^ state_) * 0xd6e8feb86659fd93U) >> 32);
  }

  /// From `low` to `high` inclusive.
  int between(int low, int high) {
    return low + static_cast<int>(bits() % static_cast<unsigned>(high - low + 1));
  }

  /// Whole numbers within `limit` of zero, on which arithmetic is exact in every type.
  template <class T>
  std::vector<T> integers(index_t n, int limit = 4) {
    std::vector<T> values(at(n));
    for (T& v : values) {
      const auto next = [&] {
        return static_cast<float>(between(std::is_unsigned_v<T> ? 0 : -limit, limit));
      };
      if constexpr (requires { v.imag(); }) v = T{next(), next()};
      else v = static_cast<T>(next());
    }
    return values;
  }

  /// Uniform in [-1, 1).
  template <class T>
  std::vector<T> reals(index_t n) {
    std::vector<T> values(at(n));
    for (T& v : values) v = static_cast<T>(bits() * 0x1p-31 - 1);
    return values;
  }

  /// Arbitrary bit patterns.
  template <class T>
  std::vector<T> patterns(index_t n) {
    std::vector<T> values(at(n), gs::detail::zero_bytes<T>());
    auto* bytes = reinterpret_cast<unsigned char*>(values.data());
    for (std::size_t i = 0; i < values.size() * sizeof(T); ++i)
      bytes[i] = static_cast<unsigned char>(bits());
    return values;
  }

 private:
  std::uint64_t state_;
};

/// `x -> scale * x + shift`. Composing these is associative and not commutative. It has no default
/// constructor.
struct affine {
  __host__ __device__ affine(std::uint32_t a, std::uint32_t b) : scale(a), shift(b) {}
  bool operator==(const affine&) const = default;

  std::uint32_t scale;
  std::uint32_t shift;
};

struct then {
  __host__ __device__ affine operator()(affine f, affine g) const {
    return {g.scale * f.scale, g.scale * f.shift + g.shift};
  }
};

/// Scales are odd, or a long product would be zero and forget its early operands.
inline std::vector<affine> affine_maps(index_t n) {
  std::vector<affine> maps = random(n).patterns<affine>(n);
  for (affine& f : maps) f.scale |= 1U;
  return maps;
}

template <class Word, std::size_t N>
struct record {
  Word words[N];
};

/// Joins records word by word, as affine maps: associative and not commutative.
struct join_records {
  template <std::size_t N>
  __host__ __device__ record<std::uint32_t, N> operator()(const record<std::uint32_t, N>& a,
                                                          record<std::uint32_t, N> b) const {
    const std::uint32_t scale = b.words[0] | 1U;
    for (std::size_t i = 1; i < N; ++i) b.words[i] += scale * a.words[i];
    b.words[0] = scale * (a.words[0] | 1U);
    return b;
  }
};

/// Device elements that start `offset` past an aligned address, between bands that must not change.
template <class T>
class guarded {
 public:
  explicit guarded(const std::vector<T>& values, index_t offset = 0)
      : first_(band + offset),
        size_(static_cast<index_t>(values.size())),
        original_(random(7).patterns<T>(first_ + size_ + band)) {
    std::copy(values.begin(), values.end(), original_.begin() + first_);
    buffer_ = gs::device_buffer<T>(original_);
  }

  [[nodiscard]] gs::span<T> span() { return buffer_.span().subspan(first_, size_); }

  /// The elements. Fails the test if a band was written.
  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> all = buffer_.to_host();
    std::vector<T> inside(all.begin() + first_, all.end() - band);
    std::copy_n(original_.begin() + first_, size_, all.begin() + first_);
    INFO("a guard band was written");
    CHECK_SAME(all, original_);
    return inside;
  }

 private:
  static constexpr index_t band = 64;

  index_t first_;
  index_t size_;
  std::vector<T> original_;
  gs::device_buffer<T> buffer_;
};

/// How a test lays out a batch of matrices, with gaps between their lines and between each other.
template <gs::layout Layout>
struct storage {
  [[nodiscard]] index_t ld() const { return padded(by_rows ? cols : rows); }
  [[nodiscard]] index_t stride() const { return padded((by_rows ? rows : cols) * ld()); }
  [[nodiscard]] index_t padded(index_t n) const { return (n + padding + unit - 1) / unit * unit; }
  [[nodiscard]] index_t size() const { return count * stride(); }

  /// Where an element is, worked out with no help from the library.
  std::size_t operator()(index_t r, index_t c, index_t batch = 0) const {
    return at(batch * stride() + (by_rows ? r * ld() + c : c * ld() + r));
  }

  template <class T>
  gs::matrix_view<T, Layout> matrix(guarded<T>& memory) const {
    return {memory.span().data(), rows, cols, ld()};
  }

  template <class T>
  gs::batched_view<T, Layout> batch(guarded<T>& memory) const {
    return gs::batched(matrix(memory), count, stride());
  }

  static constexpr bool by_rows = Layout == gs::layout::row_major;
  index_t rows;
  index_t cols;
  index_t padding = 0;
  index_t count = 1;
  index_t unit = 1;  // lines and matrices start on multiples of it
};

using by_rows = storage<gs::layout::row_major>;
using by_cols = storage<gs::layout::col_major>;

}  // namespace test
