// The ways in which a matcher compares two elements. In each of them, NaN matches NaN.
#pragma once

#include <gridstride/core/number.hpp>
#include <gridstride/interop/catch2/closeness.hpp>
#include <gridstride/interop/catch2/detail/snapshot.hpp>

#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

namespace gridstride::detail {

/// Any number, exactly.
struct wide_number {
  template <number T>
  explicit wide_number(const T& x) {
    if constexpr (complex_number<T>) {
      real = x.real();
      imag = x.imag();
    } else {
      real = static_cast<long double>(convert<scalar_t<T>>(x));
    }
  }

  bool operator==(const wide_number& other) const {
    const auto same = [](long double a, long double b) { return a == b || (a != a && b != b); };
    return same(real, other.real) && same(imag, other.imag);
  }

  long double real = 0;
  long double imag = 0;
};

struct in_bits {
  template <class T, class U>
  bool operator()(const T& got, const U& expected) const {
    static_assert(std::same_as<T, U>, "gridstride: these elements have different types");
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
    return std::memcmp(static_cast<const void*>(&got), static_cast<const void*>(&expected),
                       sizeof(T)) == 0;
  }
  static std::string describe() { return "has the bits of"; }
};

struct in_value {
  template <class T, class U>
  bool operator()(const T& got, const U& expected) const {
    if constexpr (number<T> && number<U>) return wide_number(got) == wide_number(expected);
    else if constexpr (requires { got == expected; }) return got == expected;
    else return in_bits{}(got, expected);
  }
  static std::string describe() { return "equals"; }
};

struct in_tolerance {
  template <class T, class U>
  bool operator()(const T& got, const U& expected) const {
    static_assert(number<T> && number<U>, "gridstride: only numbers can be within a tolerance");
    const wide_number x(got);
    const wide_number y(expected);
    const long double error = std::hypot(x.real - y.real, x.imag - y.imag);
    return x == y || (std::isfinite(error) &&
                      error <= most.absolute + most.relative * std::hypot(y.real, y.imag));
  }

  [[nodiscard]] std::string describe() const {
    return message("is within ", printed(static_cast<float>(most.absolute)), " + ",
                   printed(static_cast<float>(most.relative)), " |x| of");
  }

  testing::tolerance most;
};

struct in_ulps {
  /// Counts in the type of `got`, to which `expected` is rounded.
  template <class T, class U>
  bool operator()(const T& got, const U& expected) const {
    static_assert(number<T> && number<U> && std::is_floating_point_v<scalar_t<T>>,
                  "gridstride: only floats have units in the last place");
    const T wanted = convert<T>(expected);
    if constexpr (complex_number<T>) {
      return (*this)(got.real(), wanted.real()) && (*this)(got.imag(), wanted.imag());
    } else {
      if (!std::isfinite(convert<double>(got)) || !std::isfinite(convert<double>(wanted)))
        return in_value{}(got, wanted);
      const std::uint64_t a = float_rank(got);
      const std::uint64_t b = float_rank(wanted);
      return greater(a, b) - lesser(a, b) <= static_cast<std::uint64_t>(most);
    }
  }

  [[nodiscard]] std::string describe() const { return message("is within ", most, " ULPs of"); }

  index_t most;
};

}  // namespace gridstride::detail
