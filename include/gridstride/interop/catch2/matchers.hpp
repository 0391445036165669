// Catch2 matchers for device data: CHECK_THAT(buffer, gs::testing::equals(expected)).
//
// Either side is a buffer, a span, a strided view, a stored matrix or a host container. Beside a
// matrix, a range lists its elements row by row. A failure prints the first differences.
#pragma once

#include <gridstride/interop/catch2/closeness.hpp>
#include <gridstride/interop/catch2/detail/comparisons.hpp>
#include <gridstride/interop/catch2/detail/include.hpp>
#include <gridstride/interop/catch2/detail/snapshot.hpp>

#include <catch2/matchers/catch_matchers_templated.hpp>

#include <cstddef>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace gridstride {
namespace detail {

template <class Expected, class Closeness>
class elements_matcher final : public Catch::Matchers::MatcherGenericBase {
 public:
  elements_matcher(snapshot<Expected> expected, Closeness close)
      : expected_(std::move(expected)), close_(close) {}

  template <matchable R>
  bool match(const R& actual) const {
    findings_ = differences(snapshot_of(actual));
    if constexpr (requires { actual.damage(); }) {
      if (const std::string damage = actual.damage(); !damage.empty()) findings_ += "\n  " + damage;
    }
    return findings_.empty();
  }

  std::string describe() const override {
    const std::string claim = close_.describe() + " " + expected_.describe();
    return findings_.empty() ? claim : claim + ", but" + findings_ + replay_hint();
  }

 private:
  template <class T>
  std::string differences(const snapshot<T>& got) const {
    constexpr index_t most_shown = 8;
    if (got.size() != expected_.size() ||
        (got.is_matrix() && expected_.is_matrix() && got.rows != expected_.rows))
      return " it has " + got.describe();

    const index_t cols = greater(got.cols, expected_.cols);
    std::string lines;
    index_t count = 0;
    for (index_t i = 0; i < got.size(); ++i) {
      const T& mine = got.values[static_cast<std::size_t>(i)];
      const Expected& wanted = expected_.values[static_cast<std::size_t>(i)];
      if (close_(mine, wanted) || ++count > most_shown) continue;
      lines +=
          cols > 0 ? message("\n  (", i / cols, ", ", i % cols, ")") : message("\n  [", i, "]");
      lines += ": got " + printed(mine) + ", expected " + printed(wanted);
    }
    if (count == 0) return {};
    return message(" it differs in ", count, ":", lines, count > most_shown ? "\n  ..." : "");
  }

  snapshot<Expected> expected_;
  Closeness close_;
  mutable std::string findings_;
};

}  // namespace detail

namespace testing {

// `Expected` defaults to a list of doubles, so that `equals({1, 2.5})` works.

/// Numbers of any two types have the same value; other elements are `==`, or lacking that, have the
/// same bytes.
template <detail::matchable Expected = std::initializer_list<double>>
auto equals(const Expected& expected) {
  return detail::elements_matcher(detail::snapshot_of(expected), detail::in_value{});
}

/// Elements of one type have the same bytes, so -0 is not 0.
template <detail::matchable Expected>
auto same_bits(const Expected& expected) {
  return detail::elements_matcher(detail::snapshot_of(expected), detail::in_bits{});
}

/// Infinity matches only itself. Throws `argument_error` for a tolerance that is negative or NaN.
template <detail::matchable Expected = std::initializer_list<double>>
auto within(const Expected& expected, tolerance most) {
  detail::require(most.absolute >= 0 && most.relative >= 0, "testing::within",
                  "a tolerance must be zero or more");
  return detail::elements_matcher(detail::snapshot_of(expected), detail::in_tolerance{most});
}

/// Floats are at most `most` representable values apart, in each part if they are complex. Infinity
/// matches only itself. Throws `argument_error` if `most` is negative.
template <detail::matchable Expected = std::initializer_list<double>>
auto within_ulps(const Expected& expected, detail::any_index most) {
  detail::require(most >= 0, "testing::within_ulps", most.value, " ULPs is negative");
  return detail::elements_matcher(detail::snapshot_of(expected), detail::in_ulps{most});
}

}  // namespace testing
}  // namespace gridstride
