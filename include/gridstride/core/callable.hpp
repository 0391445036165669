// What the library asks of a user's function.
#pragma once

#include <gridstride/core/platform.hpp>

#include <type_traits>

namespace gridstride {

class exec;

namespace detail {

template <class T>
concept stream_like = std::is_convertible_v<const T&, cudaStream_t>;

}  // namespace detail

/// A functor, or a `__device__` or `__host__ __device__` lambda. Host code cannot ask a
/// `__device__` lambda what it takes or returns, so the kernel that calls it checks that.
template <class F>
concept device_callable = std::is_class_v<F> && std::is_copy_constructible_v<F> &&
                          !detail::stream_like<F> && !std::is_same_v<F, exec>;

namespace detail {

/// `f(args...)`, with a readable error if `f` takes no such arguments.
template <class F, class... Args>
__device__ __forceinline__ decltype(auto) call(F& f, const Args&... args) {
  static_assert(
      requires { f(args...); },
      "gridstride: the function or operator cannot be called with these arguments");
  return f(args...);
}

}  // namespace detail
}  // namespace gridstride
