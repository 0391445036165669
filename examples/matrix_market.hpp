// Reads a real matrix from a Matrix Market file, in coordinate or array form.
#pragma once

#include "memory_limit.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <initializer_list>
#include <istream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace matrix_market {

/// Rows and columns count from 0.
struct entry {
  std::int64_t row;
  std::int64_t col;
  double value;  // 1 in a pattern
};

/// The entries of a symmetric file are given on both sides of the diagonal. A zero is an entry only
/// where a coordinate file lists it: the array form has no other way to leave an entry out.
struct matrix {
  /// Row-major. Repeated entries are added.
  [[nodiscard]] std::vector<double> dense() const {
    if (!listed_twice.empty()) throw std::runtime_error(listed_twice);
    std::vector<double> values = filled(0.0);
    for (const entry& e : entries)
      values[static_cast<std::size_t>(e.row * cols + e.col)] += e.value;
    return values;
  }

  /// A dense matrix of this shape in which every element is `value`.
  template <class T>
  [[nodiscard]] std::vector<T> filled(T value) const {
    memory_limit::require("a dense " + shape() + " matrix", {.host = elements() * sizeof(T)});
    return std::vector<T>(static_cast<std::size_t>(rows * cols), value);
  }

  [[nodiscard]] double elements() const { return static_cast<double>(rows * cols); }
  [[nodiscard]] std::string shape() const {
    return std::to_string(rows) + "x" + std::to_string(cols);
  }

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::deque<entry> entries = {};  // which, unlike a vector, grows without a second copy
  /// If a symmetric file lists an entry and its mirror image, the reason not to add them.
  std::string listed_twice = {};
};

/// What a program asks of its file.
struct options {
  /// The memory that the program needs for each element of the dense matrix.
  memory_limit::footprint per_element = {};
  /// In a graph, an infinite length means that there is no edge.
  bool skip_infinity = false;
};

/// Gives a file's lines as words in lower case, and refuses them by number.
class scanner {
 public:
  scanner(std::istream& in, std::string name) : in_(in), name_(std::move(name)) {}

  /// The next line, which may end in LF, CRLF or CR. It is empty at the end of the file too.
  std::vector<std::string> line() {
    std::string text;
    ended_ = in_.peek() == EOF;
    char last = 0;
    while (in_.get(last) && last != '\n' && last != '\r') text += last;
    if (last == '\r' && in_.peek() == '\n') in_.get();
    if (in_.bad()) throw std::runtime_error(name_ + " cannot be read");
    if (!ended_ || number_ == 0) ++number_;
    if (number_ == 1 && text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    std::istringstream stream(text);
    std::vector<std::string> words;
    for (std::string word; stream >> word;) words.push_back(word);
    return words;
  }

  /// The next line that is not blank or a comment; empty only at the end of the file.
  std::vector<std::string> data() {
    for (;;) {
      auto words = line();
      if (ended_ || (!words.empty() && words[0][0] != '%')) return words;
    }
  }

  std::vector<std::string> data(std::size_t count, const std::string& what) {
    auto words = data();
    if (words.empty()) refuse("the file ends before " + what);
    if (words.size() != count)
      refuse(what + " must have " + std::to_string(count) + " fields, not " +
             std::to_string(words.size()));
    return words;
  }

  [[nodiscard]] std::int64_t integer(const std::string& word, const std::string& what,
                                     std::int64_t least, std::int64_t most) const {
    std::int64_t value = 0;
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data() + (word[0] == '+' ? 1 : 0), end, value);
    if (error != std::errc{} || stop != end || value < least || value > most) {
      refuse(what + " " + quoted(word) + " is not a whole number from " + std::to_string(least) +
             " to " + std::to_string(most));
    }
    return value;
  }

  /// Fortran may write the exponent with a D.
  [[nodiscard]] double real(const std::string& word, bool allow_infinity) const {
    const std::string_view magnitude = std::string_view(word).substr(word[0] == '+' ? 1 : 0);
    if (allow_infinity && (magnitude == "inf" || magnitude == "infinity")) return INFINITY;
    std::string text = word;
    std::replace(text.begin(), text.end(), 'd', 'e');
    char* stop = nullptr;
    const double value = std::strtod(text.c_str(), &stop);
    if (stop != text.c_str() + text.size() || !std::isfinite(value) ||
        text.find('x') != std::string::npos) {
      refuse("the value " + quoted(word) + " is not a finite number");
    }
    return value;
  }

  void require_among(const std::string& word,
                     std::initializer_list<std::string_view> choices) const {
    if (std::find(choices.begin(), choices.end(), word) != choices.end()) return;
    std::string text = "the banner has " + quoted(word) + " where this reader takes";
    for (const std::string_view choice : choices)
      text.append(choice == *choices.begin() ? " " : ", ").append(choice);
    refuse(text);
  }

  [[noreturn]] void refuse(const std::string& why) const {
    throw std::runtime_error(name_ + ", line " + std::to_string(number_) + ": " + why);
  }

  /// Shows a byte that is not printable ASCII as an escape, since it is often the cause.
  static std::string quoted(const std::string& word) {
    std::string text = "'";
    for (const char c : word.substr(0, 40)) {
      char escape[5];
      std::snprintf(escape, sizeof escape, "\\x%02x", static_cast<unsigned char>(c));
      text += c >= ' ' && c <= '~' ? std::string(1, c) : escape;
    }
    return text + "'";
  }

 private:
  std::istream& in_;
  std::string name_;
  std::int64_t number_ = 0;
  bool ended_ = false;
};

/// What the banner and the line of sizes say.
struct header {
  bool coordinate;
  bool pattern;
  bool symmetric;  // or skew-symmetric
  bool skew;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t listed = 0;  // entries, in coordinate form
};

inline header read_header(scanner& file) {
  const auto banner = file.line();
  const std::string form = "'%%MatrixMarket matrix FORMAT FIELD SYMMETRY'";
  if (banner.empty()) file.refuse("the file or its first line is empty; it must begin " + form);
  if (banner[0].starts_with("\x1f\x8b")) file.refuse("the file is compressed; gunzip it");
  if (banner[0].starts_with("\xff\xfe") || banner[0].starts_with("\xfe\xff"))
    file.refuse("the file is UTF-16; save it as ASCII or UTF-8");
  if (banner[0] != "%%matrixmarket")
    file.refuse("the file begins " + scanner::quoted(banner[0]) + "; it must begin " + form);
  if (banner.size() != 5) {
    file.refuse("the banner has " + std::to_string(banner.size()) + " words and ends in " +
                scanner::quoted(banner.back()) + "; it must be " + form);
  }
  file.require_among(banner[1], {"matrix"});
  file.require_among(banner[2], {"coordinate", "array"});
  file.require_among(banner[3], {"real", "double", "integer", "unsigned-integer", "pattern"});
  file.require_among(banner[4], {"general", "symmetric", "skew-symmetric", "hermitian"});
  header h{.coordinate = banner[2] == "coordinate",
           .pattern = banner[3] == "pattern",
           .symmetric = banner[4] != "general",
           .skew = banner[4] == "skew-symmetric"};
  if (h.pattern && !h.coordinate) file.refuse("a pattern must be in coordinate form");

  const auto sizes = file.data(h.coordinate ? 3 : 2, "the line of sizes");
  h.rows = file.integer(sizes[0], "the number of rows", 0, INT32_MAX);
  h.cols = file.integer(sizes[1], "the number of columns", 0, INT32_MAX);
  if (h.coordinate) h.listed = file.integer(sizes[2], "the number of entries", 0, INT64_MAX);
  if (h.symmetric && h.rows != h.cols) file.refuse("a " + banner[4] + " matrix must be square");
  return h;
}

/// Gives `matrix::listed_twice`. In `entries`, a mirror image follows each one off the diagonal.
inline std::string find_listed_twice(const std::deque<entry>& entries) {
  std::vector<std::pair<std::int64_t, std::int64_t>> listed;
  for (auto e = entries.begin(); e != entries.end(); ++e) {
    if (e->row == e->col) continue;
    listed.emplace_back(e->row + 1, e->col + 1);
    ++e;
  }
  std::sort(listed.begin(), listed.end());
  for (const auto& [row, col] : listed) {
    if (std::binary_search(listed.begin(), listed.end(), std::pair(col, row))) {
      return "the file is symmetric, yet lists both (" + std::to_string(row) + ", " +
             std::to_string(col) + ") and its mirror image; keep one triangle, or call it general";
    }
  }
  return {};
}

inline matrix read_entries(scanner& file, const header& h, bool skip_infinity) {
  matrix m{h.rows, h.cols};
  bool has_upper_entry = false;
  const auto add = [&](std::int64_t row, std::int64_t col, double value) {
    if (std::isinf(value) || (value == 0 && !h.coordinate)) return;
    if (h.skew && row == col && value != 0) file.refuse("a skew-symmetric matrix has no diagonal");
    m.entries.push_back({row, col, value});
    if (h.symmetric && row != col) m.entries.push_back({col, row, h.skew ? -value : value});
    has_upper_entry = has_upper_entry || row < col;
  };

  if (h.coordinate) {
    for (std::int64_t i = 0; i < h.listed; ++i) {
      const auto words = file.data(
          h.pattern ? 2 : 3, "entry " + std::to_string(i + 1) + " of " + std::to_string(h.listed));
      const std::int64_t row = file.integer(words[0], "the row", 1, m.rows);
      const std::int64_t col = file.integer(words[1], "the column", 1, m.cols);
      add(row - 1, col - 1, h.pattern ? 1 : file.real(words[2], skip_infinity));
    }
  } else {
    for (std::int64_t col = 0; col < m.cols; ++col) {
      for (std::int64_t row = h.symmetric ? col + (h.skew ? 1 : 0) : 0; row < m.rows; ++row) {
        const auto words = file.data(
            1, "entry (" + std::to_string(row + 1) + ", " + std::to_string(col + 1) + ")");
        add(row, col, file.real(words[0], skip_infinity));
      }
    }
  }
  if (!file.data().empty()) file.refuse("there are more entries than the line of sizes says");
  if (h.symmetric && has_upper_entry) m.listed_twice = find_listed_twice(m.entries);
  return m;
}

/// Throws `std::runtime_error`, with `name` and the line, for anything that it cannot take.
inline matrix read(std::istream& in, const std::string& name) {
  scanner file(in, name);
  const header h = read_header(file);
  return read_entries(file, h, false);
}

/// The matrix in the file at `path`, which must be square and not empty. One that is too large is
/// refused before any entry is read.
inline matrix read_square(const std::string& path, const options& wanted) {
  std::ifstream in(path, std::ios::binary);
  if (!in) throw std::runtime_error(path + " cannot be opened");
  scanner file(in, path);
  const header h = read_header(file);
  const matrix empty{h.rows, h.cols};
  if (h.rows != h.cols || h.rows == 0)
    throw std::runtime_error(path + " is " + empty.shape() + "; it must be square and not empty");

  const double entries =
      h.coordinate ? static_cast<double>(h.listed) * (h.symmetric ? 2 : 1) : empty.elements();
  memory_limit::require(path + ", as a dense " + empty.shape() + " matrix,",
                        {entries * sizeof(entry) + empty.elements() * wanted.per_element.host,
                         empty.elements() * wanted.per_element.device});
  return read_entries(file, h, wanted.skip_infinity);
}

}  // namespace matrix_market
