// The declarations of a source, found from its punctuation alone. That is enough to tell which
// functions run on the device, and to pair those of two preprocessor passes.
#pragma once

#include <nvcc/tokens.hpp>

#include <cstddef>
#include <string_view>
#include <vector>

namespace gridstride::detail::nvcc {

struct declaration {
  /// A `scope` is a namespace or an `extern "C"` block.
  enum class kind { scope, type, function, other };

  /// Everything before the body.
  [[nodiscard]] range head() const { return {all.first, body.empty() ? all.last : body.first}; }
  [[nodiscard]] range inside() const { return {body.first + 1, body.last - 1}; }

  kind type = kind::other;
  range all;
  range body = {};  // with its braces; empty for `other`
  std::vector<declaration> members = {};
};

std::vector<declaration> outline(const source& code);

/// Where a function or a lambda runs, as its qualifiers say.
struct execution_space {
  bool host;
  bool device;
};

execution_space space_of(const source& code, range head);

/// The token after any attributes that start at `i`.
std::size_t skip_attributes(const source& code, std::size_t i);

/// The token after the `>` that closes the `<` at `i`, or `limit` if none does.
std::size_t skip_angles(const source& code, std::size_t i, std::size_t limit);

/// The token after any `template <...>` that start `head`.
std::size_t skip_template_heads(const source& code, range head);

/// The token that most probably is the declared name, or `head.last`.
std::size_t find_name(const source& code, range head);

/// Splits a list at the commas that are outside brackets and template arguments.
std::vector<range> split_list(const source& code, range list);

/// A lambda that is qualified with `__device__`.
struct device_lambda {
  range head;
  range body;
};

/// The outermost ones in `within`.
std::vector<device_lambda> device_lambdas(const source& code, range within);

}  // namespace gridstride::detail::nvcc
