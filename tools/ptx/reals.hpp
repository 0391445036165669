// PTX's floating-point formats. A `double` holds any value of any of them.
#pragma once

#include "types.hpp"

#include <cstdint>

namespace gridstride::detail::ptx {

class decoder;

/// In the order of `.rn`, `.rz`, `.rm` and `.rp`; then `.rna`, whose ties go away from zero.
enum class rounding : std::uint8_t { nearest_even, toward_zero, down, up, nearest_away };

double decode(std::uint64_t word, type as, int lane = 0);

/// Rounds `x` to one lane of `as`. Except in `.f64`, every NaN becomes the canonical one.
std::uint64_t encode(double x, type as, rounding mode = rounding::nearest_even);

double round_to_integer(double x, rounding mode);

using real_operation = double (*)(double a, double b, double c);

/// Does `operation` with the CPU in that rounding mode, which must not be `nearest_away`.
double rounded(rounding mode, real_operation operation, double a, double b, double c);

/// A format, with the modifiers that say how one instruction reads and writes it.
struct real_format {
  /// Takes the modifiers that apply to a result: the rounding, `.ftz`, `.sat` and `.relu`.
  static real_format take(decoder& d, type as);

  double read(std::uint64_t word, int lane = 0) const;
  /// A word that has `x` in one lane, and zeros in the others.
  std::uint64_t write(double x, int lane = 0) const;

  type as;
  rounding mode = rounding::nearest_even;
  bool flushes_subnormals = false;
  bool clamps_to_unit = false;
  bool clamps_negatives = false;
  bool clamps_to_finite = false;
};

}  // namespace gridstride::detail::ptx
