// How close a number must be to the one expected.
#pragma once

#include <gridstride/core/number.hpp>
#include <gridstride/interop/catch2/detail/snapshot.hpp>

namespace gridstride::testing {

/// Allows `|got - expected| <= absolute + relative * |expected|`.
struct tolerance {
  double absolute = 0;
  double relative = 0;
};

}  // namespace gridstride::testing
