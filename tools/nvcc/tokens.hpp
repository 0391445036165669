// Preprocessed source as a list of tokens, each of which remembers where the user wrote it.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gridstride::detail::nvcc {

/// One inclusion of a file, as the preprocessor's line markers describe it.
struct inclusion {
  auto operator<=>(const inclusion&) const = default;

  std::string name;  // with the escapes of a string literal
  const inclusion* parent = nullptr;
  int line_in_parent = 0;
  int depth = 0;
};

/// Owns the inclusions of both preprocessor passes, so that equal ones have one address.
using inclusions = std::set<inclusion>;

struct token {
  /// `host_word` is a word of host code inside a function that is device code too.
  enum class kind : char { word, host_word, number, literal, punctuation, directive };

  bool operator==(std::string_view other) const { return text == other; }
  [[nodiscard]] bool is_word() const { return type == kind::word || type == kind::host_word; }
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> texts) const {
    for (const std::string_view one : texts) {
      if (text == one) return true;
    }
    return false;
  }
  [[nodiscard]] bool opens() const { return is_any({"(", "[", "{"}); }
  [[nodiscard]] bool closes() const { return is_any({")", "]", "}"}); }

  std::string_view text;
  const inclusion* file = nullptr;
  int line = 0;
  int spaces = 0;  // before it, on its line
  kind type = kind::punctuation;
  bool is_system = false;  // the compiler does not warn about it
};

/// A fault in the user's source. Its message starts with the file and line.
class source_error : public std::runtime_error {
 public:
  source_error(const token& where, const std::string& reason);
};

/// Splits the output of the preprocessor. The tokens point into `text`. Each `<` and `>` is a token
/// of its own, as template arguments and launches need.
std::vector<token> tokenize(std::string_view text, inclusions& files);

/// The tokens from `first` up to `last`.
struct range {
  [[nodiscard]] bool empty() const { return first >= last; }

  std::size_t first = 0;
  std::size_t last = 0;
};

/// Tokens whose brackets match.
class source {
 public:
  explicit source(std::vector<token> tokens);

  [[nodiscard]] std::size_t size() const { return tokens_.size(); }

  /// Out of range, gives an empty token at the last line, so that looking around needs no check.
  const token& operator[](std::size_t i) const { return i < size() ? tokens_[i] : end_; }

  /// The bracket that matches the one at `i`.
  [[nodiscard]] std::size_t partner(std::size_t i) const { return partners_[i]; }

  /// The token after the one at `i`, or after the whole group if that opens one.
  [[nodiscard]] std::size_t next(std::size_t i) const {
    return (i < size() && partners_[i] > i ? partners_[i] : i) + 1;
  }

  /// The first of `texts` that is outside every group in `within`, or else `within.last`.
  [[nodiscard]] std::size_t find(range within, std::initializer_list<std::string_view> texts) const;

  [[nodiscard]] bool has(range within, std::initializer_list<std::string_view> texts) const {
    return find(within, texts) < within.last;
  }

 private:
  std::vector<token> tokens_;
  std::vector<std::size_t> partners_;
  token end_;
};

}  // namespace gridstride::detail::nvcc
