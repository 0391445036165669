// Reads NumPy's .npy files: any version, byte order and memory order, of real numbers.
#pragma once

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace npy {

struct array {
  std::vector<std::int64_t> shape;
  bool fortran_order = false;
  std::variant<std::vector<float>, std::vector<double>, std::vector<std::int8_t>,
               std::vector<std::int16_t>, std::vector<std::int32_t>, std::vector<std::int64_t>,
               std::vector<std::uint8_t>, std::vector<std::uint16_t>, std::vector<std::uint32_t>,
               std::vector<std::uint64_t>>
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

template <class T>
std::vector<T> parse_values(std::string_view bytes, const std::vector<std::int64_t>& shape,
                            bool swap) {
  std::size_t needed = sizeof(T);
  for (const std::int64_t size : shape) {
    require(!__builtin_mul_overflow(needed, size, &needed), "the shape is too large");
  }
  require(bytes.size() == needed,
          std::string(bytes.size() < needed ? "the file is cut short" : "the file is too long") +
              ": its shape needs " + std::to_string(needed) + " bytes of data, and it has " +
              std::to_string(bytes.size()));
  std::vector<T> values(needed / sizeof(T));
  auto* out = reinterpret_cast<char*>(values.data());
  std::copy(bytes.begin(), bytes.end(), out);
  for (std::size_t at = 0; swap && at < needed; at += sizeof(T))
    std::reverse(out + at, out + at + sizeof(T));
  return values;
}

inline void parse_data(array& result, std::string_view descr, std::string_view bytes) {
  require(descr.starts_with('\'') || descr.starts_with('"'), "structured arrays are not supported");
  const std::string_view type = descr.substr(1, descr.find(descr[0], 1) - 1);
  const std::string_view code = skip(type, "<>|=");
  const bool swap = type.starts_with(std::endian::native == std::endian::little ? '>' : '<');
  const auto read = [&]<class T>(std::string_view name, T /*tag*/) {
    if (code == name) result.values = parse_values<T>(bytes, result.shape, swap);
    return code == name;
  };
  require(read("f4", float{}) || read("f8", double{}) || read("b1", std::uint8_t{}) ||
              read("i1", std::int8_t{}) || read("i2", std::int16_t{}) ||
              read("i4", std::int32_t{}) || read("i8", std::int64_t{}) ||
              read("u1", std::uint8_t{}) || read("u2", std::uint16_t{}) ||
              read("u4", std::uint32_t{}) || read("u8", std::uint64_t{}),
          "the type '" + std::string(type.substr(0, 16)) +
              "' is not supported; save float32, float64 or integers");
}

/// Reads to the end, so that a pipe will do.
inline std::string contents(const std::string& path) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  if (file == nullptr) throw std::runtime_error(std::strerror(errno));
  std::string bytes;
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
  require(file.starts_with(magic), "this is not a .npy file");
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
