// Changes to a source, and the text that results. Tokens keep their places and their lines.
#pragma once

#include <nvcc/tokens.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gridstride::detail::nvcc {

class editor {
 public:
  explicit editor(const source& original) : code(original), is_quiet_(original.size()) {}

  /// Later insertions go outside earlier ones.
  void insert_before(std::size_t i, const std::string& text) { edits_[i].before.insert(0, text); }
  void insert_after(std::size_t i, const std::string& text) { edits_[i].after += text; }

  void replace(std::size_t i, const std::string& text) { edits_[i].text = text; }
  void erase(range tokens);

  /// Has the compiler take some tokens for part of a system header, and so not warn about them.
  void silence(range tokens);

  /// Some tokens as they stand now, on one line.
  [[nodiscard]] std::string text_of(range tokens) const;

  /// The whole source, with line markers that lead the compiler back to the user's files.
  [[nodiscard]] std::string write() const;

  const source& code;

 private:
  struct edit {
    std::string before;
    std::optional<std::string> text;
    std::string after;
  };

  void append_token(std::string& out, std::size_t i) const;

  std::map<std::size_t, edit> edits_;
  std::vector<bool> is_quiet_;
};

}  // namespace gridstride::detail::nvcc
