// Matrices as ranges, so that the code which loads and stores vectors is written once.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/detail/strided_tensor.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/range.hpp>

namespace gridstride::detail {

/// The elements of any matrix, row by row.
template <class M>
struct flat_view {
  using value_type = typename M::value_type;
  M m;
};

/// Steps through consecutive elements of a range.
template <class View>
class cursor {
 public:
  __device__ cursor(const View& view, index_t first) : view_(view), first_(first) {}
  __device__ decltype(auto) operator*() const { return view_[first_ + offset_]; }
  __device__ void advance_if(bool wanted) { offset_ += wanted ? 1 : 0; }

 private:
  const View& view_;
  index_t first_;
  int offset_ = 0;
};

/// It divides once, however many elements it visits.
template <class M>
class cursor<flat_view<M>> {
 public:
  __device__ cursor(const flat_view<M>& view, index_t first)
      : m_(view.m), row_(first / m_.cols()), col_(first - row_ * m_.cols()) {}

  __device__ decltype(auto) operator*() const { return m_(row_, col_); }
  __device__ void advance_if(bool wanted) {
    col_ += wanted ? 1 : 0;
    if (col_ != m_.cols()) return;
    col_ = 0;
    ++row_;
  }

  [[nodiscard]] __device__ index_t left_in_row() const { return m_.cols() - col_; }

 private:
  const M& m_;
  index_t row_;
  index_t col_;
};

/// Finds the addresses of runs of elements in a range whose rows are contiguous. It takes positions
/// as offsets from an `origin`, so that an address is one addition.
template <class View>
class run_finder;

template <class T>
class run_finder<span<T>> {
 public:
  __device__ run_finder(span<T> view, index_t origin)
      : end(view.data() + view.size()), origin_(arch::computed_once(view.data() + origin)) {}

  /// Sets `run` to the address of `count` elements, and returns whether they are contiguous.
  __device__ bool operator()(index_t offset, int /*count*/, T*& run) const {
    run = origin_ + offset;
    return true;
  }

  T* end;

 private:
  T* origin_;
};

template <class T>
class run_finder<flat_view<row_major_view<T>>> {
 public:
  __device__ run_finder(const flat_view<row_major_view<T>>& view, index_t origin)
      : end(end_of(view.m)), view_(view), origin_(origin) {}

  __device__ bool operator()(index_t offset, int count, T*& run) const {
    const cursor at(view_, origin_ + offset);
    run = &*at;
    return count <= at.left_in_row();
  }

  T* end;

 private:
  const flat_view<row_major_view<T>>& view_;
  index_t origin_;
};

template <class View>
concept has_runs = requires { sizeof(run_finder<View>); };

/// Whether `as_range` can take a matrix, and its elements row by row.
template <class M>
bool can_flatten([[maybe_unused]] const M& m) {
  if constexpr (is_row_major_view<M>) return is_packed(m);
  else return true;
}

template <class M>
auto as_range(const M& m) {
  if constexpr (is_row_major_view<M>) return flattened(m);
  else return flat_view<M>{m};
}

/// Row `row` of `m`. A contiguous one runs on to the end of the matrix, so that an aligned load may
/// reach past the row's last element.
template <class M>
__device__ __forceinline__ auto row_and_rest(const M& m, index_t row) {
  if constexpr (is_row_major_view<M>) {
    return span(m.data() + row * m.ld(), tensor_of(m).reach() - row * m.ld());
  } else {
    return m.row(row);
  }
}

}  // namespace gridstride::detail
