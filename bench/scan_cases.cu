// Scans, and reductions of rows, columns and segments.
#include "harness.cuh"
#include "peers.hpp"

#include <cmath>

namespace bench {
namespace {

using gs::index_t;
using gs::detail::message;

constexpr index_t elements = 1 << 26;

/// Against the host's running sums in double, which restart every `length` elements.
void expect_scans(const std::vector<float>& in, const std::vector<float>& got, std::size_t length) {
  double sum = 0;
  bool right = true;
  for (std::size_t i = 0, left = 0; i < in.size(); ++i, --left) {
    if (left == 0) {
      sum = 0;
      left = length;
    }
    sum += in[i];
    right = right && std::fabs(got[i] - sum) <= 1e-5 * std::sqrt(static_cast<double>(length));
  }
  expect(right, "a running sum");
}

/// `line_of(i)` is the sum that element `i` belongs to.
template <class LineOf>
void expect_sums(const gs::device_buffer<float>& in, const gs::device_buffer<float>& out,
                 LineOf line_of) {
  const std::vector<float> values = in.to_host();
  const std::vector<float> got = out.to_host();
  std::vector<double> sums(got.size());
  std::vector<double> squares(got.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t line = line_of(static_cast<std::uint32_t>(i));
    sums[line] += values[i];
    squares[line] += values[i] * values[i];
  }
  bool right = true;
  for (std::size_t i = 0; i < got.size(); ++i)
    right = right && std::fabs(got[i] - sums[i]) <= 1e-5 * std::sqrt(squares[i]);
  expect(right, "a sum");
}

timing scan(int n, int calls) {
  const auto in = random_reals(n, 1);
  gs::device_buffer<float> out(n, NAN);
  const auto ours = [&] { gs::inclusive_scan(in, out, gs::plus{}); };
  ours();
  const std::vector<float> first = out.to_host();
  expect_scans(in.to_host(), first, first.size());
  ours();
  expect(out.to_host() == first, "a second scan has other bits");
  return compare(ours, cub_scan(in.data(), out.data(), n), {.calls = calls});
}

timing row_sums(std::uint32_t cols, bool against_cub) {
  const index_t rows = elements / cols;
  const auto in = random_reals(rows * cols, 1);
  gs::device_buffer<float> out(rows, NAN);
  const auto ours = [&] { gs::reduce_rows(gs::row_major(in, rows, cols), out, 0, gs::plus{}); };
  ours();
  expect_sums(in, out, [=](std::uint32_t i) { return i / cols; });
  const index_t bytes = 4 * (in.size() + rows);
  if (!against_cub) return against_copy(ours, bytes, message("width ", cols));

  timing result = compare(
      ours, cub_row_sums(in.data(), out.data(), static_cast<int>(rows), static_cast<int>(cols)),
      {.calls = 3, .samples = 5});
  result.detail = message("width ", cols, ", ", bytes, " bytes");
  return result;
}

timing col_sums(std::uint32_t cols) {
  const index_t rows = elements / cols;
  const auto in = random_reals(rows * cols, 1);
  gs::device_buffer<float> out(cols, NAN);
  const auto ours = [&] { gs::reduce_cols(gs::row_major(in, rows, cols), out, 0, gs::plus{}); };
  ours();
  expect_sums(in, out, [=](std::uint32_t i) { return i % cols; });
  return against_copy(ours, 4 * (in.size() + cols), message("width ", cols));
}

timing row_scans(std::uint32_t cols) {
  const index_t rows = elements / cols;
  const auto in = random_reals(rows * cols, 1);
  gs::device_buffer<float> out(in.size(), NAN);
  const auto ours = [&] {
    gs::inclusive_scan_rows(gs::row_major(in, rows, cols), gs::row_major(out, rows, cols),
                            gs::plus{});
  };
  ours();
  expect_scans(in.to_host(), out.to_host(), cols);
  return against_copy(ours, 8 * in.size(), message("width ", cols));
}

timing col_scans(std::uint32_t cols) {
  const index_t rows = elements / cols;
  const auto buffer = random_reals(rows * cols, 1);
  gs::device_buffer<float> sums(buffer.size(), NAN);
  const auto in = gs::row_major(buffer, rows, cols);
  const auto out = gs::row_major(sums, rows, cols);
  const auto ours = [&] { gs::inclusive_scan_cols(in, out, gs::plus{}); };
  ours();
  const double slack = 1e-4 * std::sqrt(static_cast<double>(rows));
  expect_each(
      in.size(),
      [=] __device__(index_t i) {
        return fabs(out.data()[i] - (i < cols ? 0 : out.data()[i - cols]) - in.data()[i]) <= slack;
      },
      "running sums do not step by their element");
  return against_copy(ours, 8 * in.size(), message("width ", cols));
}

timing worst_width(const std::function<timing(std::uint32_t)>& at,
                   const std::vector<std::uint32_t>& widths = {3, 4, 32, 33, 256, 1000, 4096,
                                                               1 << 22}) {
  std::vector<timing> all(widths.size());
  std::transform(widths.begin(), widths.end(), all.begin(), at);
  return worst(all);
}

/// The curve of docs/row_sums.svg.
timing row_sums_cub() {
  return worst_width([](std::uint32_t cols) { return row_sums(cols, true); },
                     {1, 3, 8, 16, 33, 64, 129, 200, 256, 1000, 2049, 4096, 1 << 14, 1 << 16,
                      1 << 18, 1 << 20, 1 << 22, 1 << 24, 1 << 26});
}

/// One segment in the middle holds half of the elements, and the others have 0 to 64.
timing segment_sums() {
  std::vector<int> ends{0};
  for (index_t s = 0; ends.back() < elements; ++s) {
    const index_t length = s == 1 << 19 ? elements / 2 : random_bits(3, s) % 65;
    ends.push_back(static_cast<int>(std::min(ends.back() + length, elements)));
  }
  const auto in = random_reals(elements, 1);
  const gs::device_buffer offsets(ends);
  gs::device_buffer<float> out(offsets.size() - 1, NAN);
  const auto ours = [&] { gs::reduce_segments(in, offsets, out, 0, gs::plus{}); };
  ours();
  expect_sums(in, out, [&, segment = std::size_t{0}](std::uint32_t i) mutable {
    while (index_t{ends[segment + 1]} <= i) ++segment;
    return segment;
  });
  return against_copy(ours, 4 * (elements + offsets.size() + out.size()));
}

}  // namespace

std::vector<test_case> scan_cases() {
  return {{"scan_large", [] { return scan(1 << 28, 5); }},
          {"scan_small", [] { return scan(1 << 16, 500); }},
          {"row_sums",
           [] { return worst_width([](std::uint32_t cols) { return row_sums(cols, false); }); }},
          {"row_sums_cub", row_sums_cub},
          {"col_sums", [] { return worst_width(col_sums); }},
          {"row_scans", [] { return worst_width(row_scans); }},
          {"col_scans", [] { return worst_width(col_scans); }},
          {"segment_sums", segment_sums}};
}

}  // namespace bench
