// A host copy of whatever a matcher is given, and how its elements are printed.
#pragma once

#include <gridstride/core/number.hpp>
#include <gridstride/interop/catch2/detail/include.hpp>
#include <gridstride/runtime/copy.hpp>
#include <gridstride/runtime/device_buffer.hpp>

#include <concepts>
#include <cstddef>
#include <cstdio>
#include <string>
#include <type_traits>
#include <vector>

namespace gridstride::detail {

template <class R>
concept stored_range = device_range<R> && stored_view<view_t<R>>;

template <class R>
concept host_sequence = requires(const R& r) {
  typename R::value_type;
  r.begin() != r.end();
} && !device_range<R>;

/// Elements that a matcher can read: on the device or the host, in a row or in a matrix.
template <class R>
concept matchable =
    stored_matrix<R> || stored_range<const R> || host_range<const R> || host_sequence<R>;

/// A matrix is listed row by row, whatever its layout.
template <class T>
struct snapshot {
  [[nodiscard]] index_t size() const { return static_cast<index_t>(values.size()); }
  [[nodiscard]] bool is_matrix() const { return rows >= 0; }
  [[nodiscard]] std::string describe() const {
    return is_matrix() ? message(rows, "x", cols, " elements") : message(size(), " elements");
  }

  std::vector<T> values;
  index_t rows = -1;
  index_t cols = -1;
};

template <class T, layout L>
std::vector<std::remove_const_t<T>> listed_by_rows(matrix_view<T, L> m) {
  using value = std::remove_const_t<T>;
  std::vector<std::byte> bytes(bytes_of<T>(m.size()));
  const matrix_view<value, L> packed(reinterpret_cast<value*>(bytes.data()), m.rows(), m.cols(),
                                     as_stored(m).cols());
  copy_sync(m, packed);
  std::vector<value> values;
  values.reserve(static_cast<std::size_t>(m.size()));
  for (index_t i = 0; i < m.size(); ++i)
    values.push_back(from_bytes<value>(&packed(i / m.cols(), i % m.cols())));
  return values;
}

template <class T>
std::vector<std::remove_const_t<T>> listed_in_order(strided_view<T> v) {
  if (v.empty()) return {};
  if (v.stride() > 0) return listed_by_rows(row_major(v.data(), v.size(), 1, v.stride()));
  if (v.stride() == 0)
    return std::vector(static_cast<std::size_t>(v.size()), to_host(span(v.data(), 1))[0]);
  const auto backwards = listed_in_order(strided(&v[v.size() - 1], v.size(), -v.stride()));
  return {backwards.rbegin(), backwards.rend()};
}

/// Waits for the device, or for a buffer's own stream.
template <matchable R>
auto snapshot_of(const R& r) {
  const auto in_a_row = []<class T>(std::vector<T>&& values) {
    return snapshot<T>{std::move(values)};
  };
  if constexpr (stored_matrix<R>) {
    return snapshot<typename R::value_type>{listed_by_rows(r), r.rows(), r.cols()};
  } else if constexpr (contiguous_range<const R>) {
    return in_a_row(to_host(r));
  } else if constexpr (stored_range<const R>) {
    return in_a_row(listed_in_order(view_of(r)));
  } else if constexpr (host_range<const R>) {
    using T = std::remove_const_t<host_element_t<const R>>;
    return in_a_row(std::vector<T>(host_data(r), host_data(r) + host_size(r)));
  } else {
    return in_a_row(std::vector<typename R::value_type>(r.begin(), r.end()));
  }
}

inline std::string hexadecimal(const void* bytes, std::size_t count) {
  constexpr std::size_t most = 32;
  std::string text = "bytes";
  for (std::size_t i = 0; i < lesser(count, most); ++i) {
    char digits[4];
    std::snprintf(digits, sizeof digits, " %02x", static_cast<const unsigned char*>(bytes)[i]);
    text += digits;
  }
  return count > most ? text + " ..." : text;
}

/// With enough digits to tell any two values apart.
template <class T>
std::string printed(const T& value) {
  if constexpr (std::is_integral_v<T>) {
    return std::to_string(+value);
  } else if constexpr (real_number<T>) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.*g", sizeof(T) > 4 ? 17 : 9, convert<double>(value));
    return digits;
  } else if constexpr (complex_number<T>) {
    return "(" + printed(value.real()) + ", " + printed(value.imag()) + ")";
  } else if constexpr (requires { requires std::same_as<T, indexed<decltype(value.value)>>; }) {
    return printed(value.value) + " at " + printed(value.index);
  } else {
    const std::string text = Catch::Detail::stringify(value);
    return text != "{?}" ? text : hexadecimal(&value, sizeof(T));
  }
}

}  // namespace gridstride::detail

/// Catch2 prints what was matched before the matcher's own words. Reading it would wait.
template <class R>
  requires gridstride::stored_matrix<R> ||
           (gridstride::detail::stored_range<R> && !Catch::is_range<R>::value)
struct Catch::StringMaker<R, void> {
  static std::string convert(const R& r) {
    namespace detail = gridstride::detail;
    if constexpr (gridstride::stored_matrix<R>) return detail::message("a matrix of ", r.shape());
    else return detail::message("a range of ", gridstride::view_of(r).size());
  }
};
