// Assertions that the tests share.
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/core/index.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>

#include <cstring>
#include <string>
#include <vector>

// Catch2 wraps each assertion in `nv_diagnostic` pragmas. In a template they can tie nvcc's list of
// such pragmas into a loop, and it never finishes.
#ifdef __NVCC__
#undef CATCH_INTERNAL_START_WARNINGS_SUPPRESSION
#undef CATCH_INTERNAL_STOP_WARNINGS_SUPPRESSION
#undef CATCH_INTERNAL_SUPPRESS_UNUSED_VARIABLE_WARNINGS
#define CATCH_INTERNAL_START_WARNINGS_SUPPRESSION
#define CATCH_INTERNAL_STOP_WARNINGS_SUPPRESSION
#define CATCH_INTERNAL_SUPPRESS_UNUSED_VARIABLE_WARNINGS
#endif

namespace gs = gridstride;
using gs::index_t;

namespace test {

inline constexpr index_t none = -1;

template <class T>
bool same_bits(const T& a, const T& b) {
  // -0 must differ from 0, and NaN equal itself.
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
  return std::memcmp(static_cast<const void*>(&a), static_cast<const void*>(&b), sizeof(T)) == 0;
}

/// The first index at which the bits differ or one has ended, or `none`.
template <class T>
index_t first_difference(const std::vector<T>& got, const std::vector<T>& expected) {
  std::size_t i = 0;
  while (i < got.size() && i < expected.size() && same_bits(got[i], expected[i])) ++i;
  return i == got.size() && i == expected.size() ? none : static_cast<index_t>(i);
}

/// The message of the `Error` that `action` throws.
template <class Error = gs::argument_error, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Error& thrown) {
    return thrown.what();
  }
  return "nothing was thrown";
}

inline void check_mentions(const std::string& text, const std::vector<std::string>& parts) {
  for (const std::string& part : parts) {
    CAPTURE(text, part);
    CHECK(text.find(part) != std::string::npos);
  }
}

inline std::size_t at(index_t i) { return static_cast<std::size_t>(i); }

}  // namespace test

#define CHECK_SAME(...) CHECK(test::first_difference(__VA_ARGS__) == test::none)

/// `expression` throws `argument_error`, and its message has each of the other arguments in it.
#define CHECK_REFUSED(expression, ...)                                           \
  test::check_mentions(test::message_of([&] { static_cast<void>(expression); }), \
                       {"gridstride::", __VA_ARGS__})

#define SKIP_UNLESS_GPU() \
  if (gs::emulated) SKIP("needs a GPU")
