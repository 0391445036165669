// Reads a real matrix from a Matrix Market file, in coordinate or array form.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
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

/// The entries of a symmetric file are given on both sides of the diagonal.
struct matrix {
  /// Row-major. Repeated entries are added.
  [[nodiscard]] std::vector<double> dense() const {
    std::vector<double> values(dense_size());
    for (const entry& e : entries)
      values[static_cast<std::size_t>(e.row * cols + e.col)] += e.value;
    return values;
  }

  [[nodiscard]] std::size_t dense_size() const {
    if (static_cast<double>(rows) * static_cast<double>(cols) > 0x1p34) {
      throw std::runtime_error(std::to_string(rows) + "x" + std::to_string(cols) +
                               " is too large to store densely");
    }
    return static_cast<std::size_t>(rows * cols);
  }

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::vector<entry> entries;
};

/// Gives a file's lines as words in lower case, and refuses them by number.
class scanner {
 public:
  scanner(std::istream& in, std::string name) : in_(in), name_(std::move(name)) {}

  /// The next line, which is empty at the end of the file too.
  std::vector<std::string> line() {
    std::string text;
    ended_ = !std::getline(in_, text);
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
  [[nodiscard]] double real(const std::string& word) const {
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

 private:
  static std::string quoted(const std::string& word) { return "'" + word.substr(0, 40) + "'"; }

  std::istream& in_;
  std::string name_;
  std::int64_t number_ = 0;
  bool ended_ = false;
};

/// Throws `std::runtime_error`, with `name` and the line, for anything that it cannot take.
inline matrix read(std::istream& in, const std::string& name) {
  scanner file(in, name);
  const auto banner = file.line();
  if (!banner.empty() && banner[0].starts_with("\x1f\x8b"))
    file.refuse("the file is compressed; gunzip it");
  if (banner.size() != 5 || banner[0] != "%%matrixmarket")
    file.refuse("the file must begin '%%MatrixMarket matrix FORMAT FIELD SYMMETRY'");
  file.require_among(banner[1], {"matrix"});
  file.require_among(banner[2], {"coordinate", "array"});
  file.require_among(banner[3], {"real", "double", "integer", "pattern"});
  file.require_among(banner[4], {"general", "symmetric", "skew-symmetric", "hermitian"});
  const bool sparse = banner[2] == "coordinate";
  const bool pattern = banner[3] == "pattern";
  const bool mirrored = banner[4] != "general";
  const bool skew = banner[4] == "skew-symmetric";
  if (pattern && !sparse) file.refuse("a pattern must be in coordinate form");

  const auto sizes = file.data(sparse ? 3 : 2, "the line of sizes");
  matrix m{file.integer(sizes[0], "the number of rows", 0, INT32_MAX),
           file.integer(sizes[1], "the number of columns", 0, INT32_MAX),
           {}};
  if (mirrored && m.rows != m.cols) file.refuse("a " + banner[4] + " matrix must be square");
  const auto add = [&](std::int64_t row, std::int64_t col, double value) {
    if (skew && row == col && value != 0) file.refuse("a skew-symmetric matrix has no diagonal");
    m.entries.push_back({row, col, value});
    if (mirrored && row != col) m.entries.push_back({col, row, skew ? -value : value});
  };

  if (sparse) {
    const std::int64_t count = file.integer(sizes[2], "the number of entries", 0, INT64_MAX);
    for (std::int64_t i = 0; i < count; ++i) {
      const auto words =
          file.data(pattern ? 2 : 3, "entry " + std::to_string(i + 1) + " of " + sizes[2]);
      const std::int64_t row = file.integer(words[0], "the row", 1, m.rows);
      const std::int64_t col = file.integer(words[1], "the column", 1, m.cols);
      add(row - 1, col - 1, pattern ? 1 : file.real(words[2]));
    }
  } else {
    for (std::int64_t col = 0; col < m.cols; ++col) {
      for (std::int64_t row = mirrored ? col + (skew ? 1 : 0) : 0; row < m.rows; ++row) {
        add(row, col,
            file.real(file.data(
                1, "entry (" + std::to_string(row + 1) + ", " + std::to_string(col + 1) + ")")[0]));
      }
    }
  }
  if (!file.data().empty()) file.refuse("there are more entries than the line of sizes says");
  return m;
}

/// The matrix in the file at `path`, which must be square and not empty.
inline matrix read_square(const std::string& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in) throw std::runtime_error(path + " cannot be opened");
  matrix m = read(in, path);
  if (m.rows != m.cols || m.rows == 0) {
    throw std::runtime_error(path + " is " + std::to_string(m.rows) + "x" + std::to_string(m.cols) +
                             "; it must be square and not empty");
  }
  return m;
}

}  // namespace matrix_market
