// Proving that two views share memory. Blocks of one matrix interleave without sharing any, so
// comparing their first and last addresses is not enough.
#pragma once

#include <gridstride/core/batched.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/span.hpp>

#include <cstdint>
#include <utility>

namespace gridstride::detail {

/// The bytes of a view: a contiguous `run` at `start`, repeated along up to two axes.
struct footprint {
  struct axis {
    index_t count = 1;
    index_t pitch = 0;
  };

  footprint(index_t first, index_t bytes, axis a = {1, 0}, axis b = {1, 0})
      : start(first),
        run(a.count == 0 || b.count == 0 ? 0 : bytes),
        inner(simplified(a)),
        outer(simplified(b)) {
    if (inner.pitch > outer.pitch) std::swap(inner, outer);
  }

  [[nodiscard]] index_t length() const { return piece_length() + (outer.count - 1) * outer.pitch; }
  [[nodiscard]] index_t piece_length() const { return run + (inner.count - 1) * inner.pitch; }

  /// What is repeated along the outer axis, at `index` on it.
  [[nodiscard]] footprint piece(index_t index) const {
    return {start + index * outer.pitch, run, inner};
  }

  index_t start;
  index_t run;
  axis inner;
  axis outer;  // has the larger pitch

 private:
  static axis simplified(axis a) { return a.count > 1 && a.pitch > 0 ? a : axis{1, 0}; }
};

/// Whether `a` and `b` are shown to share a byte within `budget` steps. A few steps decide when the
/// pitches agree, as they do for parts of one matrix.
inline bool intersect(footprint a, footprint b, int& budget) {
  if (a.run == 0 || b.run == 0) return false;
  if (b.start - a.start >= a.length() || a.start - b.start >= b.length()) return false;
  if (a.outer.pitch < b.outer.pitch) std::swap(a, b);
  const index_t pitch = a.outer.pitch;
  if (pitch == 0) return true;

  // With equal pitches only the distance between two pieces matters, so one piece of `b` will do.
  index_t first = 0;
  if (b.outer.pitch == pitch) {
    first = 1 - b.outer.count;
    b = b.piece(0);
  }

  // Try the pieces of `a` that lie within the bounds of `b`.
  const index_t distance = b.start - a.start;
  first = greater(first, (distance - a.piece_length()) / pitch);
  const index_t last = lesser(a.outer.count - 1, (distance + b.length()) / pitch);
  for (index_t i = first; i <= last && --budget > 0; ++i) {
    if (intersect(a.piece(i), b, budget)) return true;
  }
  return false;
}

inline bool intersect(const footprint& a, const footprint& b) {
  int budget = 1024;  // a few microseconds
  return intersect(a, b, budget);
}

inline index_t address_of(const void* p) {
  return static_cast<index_t>(reinterpret_cast<std::uintptr_t>(p));
}

template <class T>
inline constexpr auto size_of = static_cast<index_t>(sizeof(T));

template <class T>
footprint footprint_of(span<T> v) {
  return {address_of(v.data()), v.size() * size_of<T>};
}

template <class T>
footprint footprint_of(strided_view<T> v) {
  const index_t pitch = v.stride() * size_of<T>;
  if (pitch >= 0) return {address_of(v.data()), size_of<T>, {v.size(), pitch}};
  return {address_of(v.data()) + (v.size() - 1) * pitch, size_of<T>, {v.size(), -pitch}};
}

template <class T, layout L>
footprint footprint_of(batched_view<T, L> v) {
  const row_major_view<T> m = as_stored(v.first());
  return {address_of(m.data()),
          m.cols() * size_of<T>,
          {m.rows(), m.ld() * size_of<T>},
          {v.count(), v.stride() * size_of<T>}};
}

template <class T, layout L>
footprint footprint_of(matrix_view<T, L> m) {
  return footprint_of(as_batch(m));
}

/// Whether element `i` of `a` has the same bytes as element `i` of `b`, for every `i`.
template <class A, class B>
bool coincide(const A& a, const B& b) {
  if (sizeof(typename A::value_type) != sizeof(typename B::value_type) ||
      address_of(a.data()) != address_of(b.data()))
    return false;
  if constexpr (stored_matrix<A>) {
    return (a.rows() <= 1 || a.row_stride() == b.row_stride()) &&
           (a.cols() <= 1 || a.col_stride() == b.col_stride());
  } else {
    return a.size() <= 1 || address_of(&a[1]) == address_of(&b[1]);
  }
}

/// The size or shape of a view, for a message.
template <class V>
auto shape_of(const V& v) {
  if constexpr (requires { v.shape(); }) return v.shape();
  else return extents{v.size()};
}

/// Throws if two elements of the output `out` are the same memory.
template <class V>
void require_distinct_elements([[maybe_unused]] const char* call, [[maybe_unused]] const V& out) {
  if constexpr (is_batched<V>) {
    if (out.count() <= 1) return;
    const V rest(out[1], out.count() - 1, out.stride());
    require(!intersect(footprint_of(out.first()), footprint_of(rest)), call, "the ", out.count(),
            " output matrices of ", out.shape(), " overlap at stride ", out.stride());
  } else if constexpr (requires { out.stride(); }) {
    require(out.stride() != 0 || out.size() <= 1, call, "the output has ", out.size(),
            " elements and stride 0");
  }
}

/// Throws if `out` can be shown to share memory with `in`.
template <class In, class Out>
void require_disjoint([[maybe_unused]] const char* call, [[maybe_unused]] const In& in,
                      [[maybe_unused]] const Out& out) {
  if constexpr (stored_view<In> && stored_view<Out>) {
    require(!intersect(footprint_of(in), footprint_of(out)), call, "the output (", shape_of(out),
            ") overlaps an input (", shape_of(in), ")");
  }
}

/// The same, but `out` may lie exactly over `in`.
template <class In, class Out>
void require_disjoint_or_in_place(const char* call, const In& in, const Out& out) {
  if constexpr (stored_view<In> && stored_view<Out>) {
    if (coincide(in, out)) return;
  }
  require_disjoint(call, in, out);
}

}  // namespace gridstride::detail
