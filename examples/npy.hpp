// Reads NumPy's .npy files: any version, byte order and memory order, of real numbers, times
// or strings.
#pragma once

#include "memory_limit.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace npy {

/// float16 is widened to float, and booleans are bytes. datetime64 and timedelta64 are counts of
/// their unit. A string is its bytes in the file, padding included, which is enough to compare two.
struct array {
  std::vector<std::int64_t> shape;
  bool fortran_order = false;
  std::variant<std::vector<float>, std::vector<double>, std::vector<std::int8_t>,
               std::vector<std::int16_t>, std::vector<std::int32_t>, std::vector<std::int64_t>,
               std::vector<std::uint8_t>, std::vector<std::uint16_t>, std::vector<std::uint32_t>,
               std::vector<std::uint64_t>, std::vector<std::string>>
      values;
};

namespace detail {

inline void require(bool holds, const std::string& cause) {
  if (!holds) throw std::runtime_error(cause);
}

inline std::string_view skip(std::string_view text, std::string_view these = " \t\r\n") {
  return text.substr(std::min(text.find_first_not_of(these), text.size()));
}

/// The header is a Python dictionary. This is its text from the value of `key` on.
inline std::string_view field(std::string_view header, const std::string& key) {
  const std::size_t at = std::min(header.find("'" + key + "'"), header.find('"' + key + '"'));
  require(at != std::string_view::npos, "the header has no '" + key + "'");
  const std::string_view rest = skip(header.substr(at + key.size() + 2));
  require(rest.starts_with(':'), "the header has no value for '" + key + "'");
  return skip(rest.substr(1));
}

inline std::vector<std::int64_t> parse_shape(std::string_view text) {
  const std::string malformed = "the header's shape is not a tuple of sizes";
  require(text.starts_with('('), malformed);
  std::vector<std::int64_t> shape;
  for (text = skip(text.substr(1)); !text.starts_with(')');) {
    std::int64_t size = 0;
    const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), size);
    require(status == std::errc{} && size >= 0, malformed);
    shape.push_back(size);
    text =
        skip(text.substr(static_cast<std::size_t>(end - text.data())), "L, ");  // Python 2 wrote 3L
  }
  return shape;
}

inline void require_size(std::string_view bytes, const std::vector<std::int64_t>& shape,
                         std::size_t item_bytes) {
  std::size_t needed = item_bytes;
  for (const std::int64_t size : shape) {
    require(!__builtin_mul_overflow(needed, size, &needed), "the shape is too large");
  }
  require(bytes.size() == needed,
          std::string(bytes.size() < needed ? "the file is cut short" : "the file is too long") +
              ": its shape needs " + std::to_string(needed) + " bytes of data, and it has " +
              std::to_string(bytes.size()));
}

template <class T>
std::vector<T> parse_values(std::string_view bytes, const std::vector<std::int64_t>& shape,
                            bool swap) {
  require_size(bytes, shape, sizeof(T));
  std::vector<T> values(bytes.size() / sizeof(T));
  auto* out = reinterpret_cast<char*>(values.data());
  std::copy(bytes.begin(), bytes.end(), out);
  for (std::size_t at = 0; swap && at < bytes.size(); at += sizeof(T))
    std::reverse(out + at, out + at + sizeof(T));
  return values;
}

inline float from_float16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const float magnitude = exponent == 31 ? (fraction == 0 ? INFINITY : NAN)
                          : exponent == 0
                              ? std::ldexp(static_cast<float>(fraction), -24)
                              : std::ldexp(static_cast<float>(1024 + fraction), exponent - 25);
  return bits >> 15 == 0 ? magnitude : -magnitude;
}

inline std::vector<float> parse_float16(std::string_view bytes,
                                        const std::vector<std::int64_t>& shape, bool swap) {
  memory_limit::require("the array", {.host = 4 * static_cast<double>(bytes.size())});
  const std::vector<std::uint16_t> bits = parse_values<std::uint16_t>(bytes, shape, swap);
  std::vector<float> values(bits.size());
  std::transform(bits.begin(), bits.end(), values.begin(), from_float16);
  return values;
}

inline std::vector<std::int64_t> parse_times(std::string_view bytes,
                                             const std::vector<std::int64_t>& shape, bool swap) {
  std::vector<std::int64_t> times = parse_values<std::int64_t>(bytes, shape, swap);
  require(std::find(times.begin(), times.end(), INT64_MIN) == times.end(),
          "a time is missing (NaT)");
  return times;
}

/// `code` is S and a length in bytes, or U and a length in UTF-32 characters.
inline std::vector<std::string> parse_strings(std::string_view bytes,
                                              const std::vector<std::int64_t>& shape,
                                              std::string_view code) {
  std::uint32_t length = 0;
  std::from_chars(code.data() + 1, code.data() + code.size(), length);
  require(length > 0, "the header gives the strings no length");
  const std::size_t item_bytes = std::size_t{length} * (code[0] == 'U' ? 4 : 1);
  require_size(bytes, shape, item_bytes);
  const std::size_t count = bytes.size() / item_bytes;
  memory_limit::require(
      "the array", {.host = static_cast<double>(count * (2 * item_bytes + sizeof(std::string)))});
  std::vector<std::string> strings(count);
  for (std::size_t i = 0; i < count; ++i) strings[i] = bytes.substr(i * item_bytes, item_bytes);
  return strings;
}

/// Why the type with this code is not read, and what to save instead.
inline std::string advice_for(std::string_view code) {
  if (code.starts_with('O')) return "it holds pickled objects; save astype(float) or astype(str)";
  if (code.starts_with('c')) return "it is complex; save the real and imaginary parts as columns";
  if (code.starts_with('V')) return "it is raw bytes, as bfloat16 is saved; save astype('float32')";
  if (code == "f12" || code == "f16")
    return "long double differs between machines; save astype('float64')";
  return "save floats, integers or strings";
}

inline void parse_data(array& result, std::string_view descr, std::string_view bytes) {
  require(descr.starts_with('\'') || descr.starts_with('"'),
          "structured arrays are not supported; save one field, or structured_to_unstructured");
  const std::string_view type = descr.substr(1, descr.find(descr[0], 1) - 1);
  const std::string_view code = skip(type, "<>|=");
  const bool swap = type.starts_with(std::endian::native == std::endian::little ? '>' : '<');
  const auto read = [&]<class T>(std::string_view name, T /*tag*/) {
    if (code == name) result.values = parse_values<T>(bytes, result.shape, swap);
    return code == name;
  };
  if (code == "f2") {
    result.values = parse_float16(bytes, result.shape, swap);
  } else if (code.starts_with("M8") || code.starts_with("m8")) {
    result.values = parse_times(bytes, result.shape, swap);
  } else if (code.starts_with('S') || code.starts_with('U')) {
    result.values = parse_strings(bytes, result.shape, code);
  } else {
    require(
        read("f4", float{}) || read("f8", double{}) || read("b1", std::uint8_t{}) ||
            read("i1", std::int8_t{}) || read("i2", std::int16_t{}) || read("i4", std::int32_t{}) ||
            read("i8", std::int64_t{}) || read("u1", std::uint8_t{}) ||
            read("u2", std::uint16_t{}) || read("u4", std::uint32_t{}) ||
            read("u8", std::uint64_t{}),
        "the type '" + std::string(type.substr(0, 16)) + "' is not supported: " + advice_for(code));
  }
}

/// Reads to the end, so that a pipe will do.
inline std::string contents(const std::string& path) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  if (file == nullptr) throw std::runtime_error(std::strerror(errno));
  std::string bytes;
  if (std::filesystem::is_regular_file(path)) {
    const std::uintmax_t size = std::filesystem::file_size(path);
    // The file's bytes and the array are in memory together.
    memory_limit::require("a file of " + std::to_string(size) + " bytes",
                          {.host = 2 * static_cast<double>(size)});
    bytes.reserve(size);
  }
  std::vector<char> piece(1 << 16);
  while (const std::size_t count = std::fread(piece.data(), 1, piece.size(), file.get()))
    bytes.append(piece.data(), count);
  if (std::ferror(file.get()) != 0) throw std::runtime_error(std::strerror(errno));
  return bytes;
}

}  // namespace detail

/// The array in the bytes of a file. Throws `std::runtime_error` with the cause.
inline array parse(std::string_view file) {
  using detail::require;
  constexpr std::string_view magic = "\x93NUMPY";
  require(!file.empty(), "the file is empty");
  require(!file.starts_with("PK"),
          "this is a zip archive, such as .npz; save one array with numpy.save");
  require(!file.starts_with("\x1f\x8b"), "this is a gzip file; decompress it first");
  require(file.starts_with(magic), "this is not a .npy file, such as numpy.save writes");
  require(file.size() >= magic.size() + 6, "the file is cut short in its header");

  const int version = static_cast<unsigned char>(file[magic.size()]);
  require(version >= 1 && version <= 3,
          "format version " + std::to_string(version) + " is not supported");
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  file.remove_prefix(magic.size() + 2);
  std::size_t length = 0;
  for (std::size_t i = 0; i < length_bytes; ++i)
    length |= std::size_t{static_cast<unsigned char>(file[i])} << (8 * i);
  file.remove_prefix(length_bytes);
  require(file.size() >= length, "the file is cut short in its header");
  const std::string_view header = file.substr(0, length);

  array result;
  const std::string_view order = detail::field(header, "fortran_order");
  require(order.starts_with("True") || order.starts_with("False"),
          "the header's fortran_order is neither True nor False");
  result.fortran_order = order.starts_with("True");
  result.shape = detail::parse_shape(detail::field(header, "shape"));
  detail::parse_data(result, detail::field(header, "descr"), file.substr(length));
  return result;
}

/// The array in a file. Throws `std::runtime_error` with the path and the cause.
inline array read(const std::string& path) try {
  return parse(detail::contents(path));
} catch (const std::runtime_error& cause) {
  throw std::runtime_error(path + ": " + cause.what());
}

}  // namespace npy
