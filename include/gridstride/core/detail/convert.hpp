// Every conversion between element types.
#pragma once

#include <gridstride/core/detail/number_traits.hpp>

#include <concepts>
#include <type_traits>

namespace gridstride::detail {

/// A proxy reference to a number, such as `thrust::device_reference`.
template <class T>
concept number_proxy = !number<T> && number<std::remove_cv_t<typename T::value_type>> &&
                       std::convertible_to<const T&, std::remove_cv_t<typename T::value_type>>;

/// Wraps a `Real` in a type that depends on `Half`. Argument-dependent lookup then finds CUDA's
/// conversion functions even if their header is included after this one.
template <class Half, class Real>
struct bound_for {
  __host__ __device__ constexpr operator Real() const { return value; }
  Real value;
};

/// `static_cast`, but by way of `float` for 16-bit floats, whose own conversions a program may have
/// switched off (PyTorch does).
template <class To, class From>
__host__ __device__ constexpr To convert(const From& x) {
  if constexpr (std::same_as<To, From>) {
    return x;
  } else if constexpr (number_proxy<From> && number<To>) {
    const std::remove_cv_t<typename From::value_type> value = x;
    return convert<To>(value);
  } else if constexpr (std::same_as<From, __half>) {
    return convert<To>(__half2float(x));
  } else if constexpr (std::same_as<From, __nv_bfloat16>) {
    return convert<To>(__bfloat162float(x));
  } else if constexpr (float16<To>) {
    // A source that float cannot hold exactly goes through double, to avoid rounding twice.
    constexpr bool wide = sizeof(From) >= 4 && !std::same_as<From, float>;
    using real = std::conditional_t<wide, double, float>;
    const bound_for<To, real> source{static_cast<real>(x)};
    if constexpr (std::same_as<To, __half> && wide) return __double2half(source);
    else if constexpr (std::same_as<To, __half>) return __float2half_rn(source);
    else if constexpr (wide) return __double2bfloat16(source);
    else return __float2bfloat16_rn(source);
  } else if constexpr (complex_number<To> && std::is_arithmetic_v<From>) {
    return To(static_cast<typename To::value_type>(x), 0);
  } else if constexpr (complex_number<To> && complex_number<From>) {
    using part = typename To::value_type;
    return To(static_cast<part>(x.real()), static_cast<part>(x.imag()));
  } else {
    return static_cast<To>(x);
  }
}

template <class From, class To>
concept converts_to =
    (real_number<From> && number<To>) || (complex_number<From> && complex_number<To>) ||
    std::is_constructible_v<To, const From&>;

}  // namespace gridstride::detail
