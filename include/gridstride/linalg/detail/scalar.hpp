// The `alpha` and `beta` of linear algebra.
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/core/number.hpp>

#include <cfloat>
#include <concepts>
#include <cstdio>
#include <limits>
#include <string>

namespace gridstride::detail {

/// A number of any type, held exactly until the type of the calculation is known. Designated
/// initialisers may not narrow, so a field of that type would refuse `.alpha = 2` or `0.5`.
class any_scalar {
 public:
  template <number T>
  constexpr any_scalar(const T& value) {
    if constexpr (complex_number<T>) {
      real_ = value.real();
      imag_ = value.imag();
    } else if constexpr (std::integral<T>) {
      real_ = static_cast<double>(value);
      integer_ = value;
      is_integer_ = true;
    } else {
      real_ = convert<double>(value);
    }
  }

  /// Throws `argument_error` if `T` cannot hold the value; floats may round it.
  template <number T>
  T as(const char* call, const char* name) const {
    require(fits<scalar_t<T>>(real_) && (complex_number<T> ? fits<scalar_t<T>>(imag_) : imag_ == 0),
            call, name, " = ", *this, " does not fit the type of the calculation");
    if constexpr (complex_number<T>)
      return T(static_cast<scalar_t<T>>(real_), static_cast<scalar_t<T>>(imag_));
    else if constexpr (std::integral<T>)
      return is_integer_ ? static_cast<T>(integer_) : static_cast<T>(real_);
    else return static_cast<T>(real_);
  }

  [[nodiscard]] constexpr bool is_zero() const { return real_ == 0 && imag_ == 0; }

  [[nodiscard]] std::string describe() const {
    char text[64];
    std::snprintf(text, sizeof text, imag_ == 0 ? "%.17g" : "%.17g%+.17gi", real_, imag_);
    return text;
  }

 private:
  template <class T>
  [[nodiscard]] bool fits(double x) const {
    using limits = std::numeric_limits<T>;
    if constexpr (std::integral<T>) {
      if (is_integer_) return integer_ >= limits::min() && integer_ <= limits::max();
      return x >= static_cast<double>(limits::min()) &&
             x < static_cast<double>(limits::max()) + 1 &&
             static_cast<double>(static_cast<T>(x)) == x;
    } else {
      const double size = x < 0 ? -x : x;
      return !(size > limits::max() && size <= DBL_MAX);  // infinities and NaN carry over
    }
  }

  __extension__ __int128 integer_ = 0;
  double real_ = 0;
  double imag_ = 0;
  bool is_integer_ = false;
};

}  // namespace gridstride::detail
