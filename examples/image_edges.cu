// image_edges [PICTURE.ppm|pgm [PREFIX]]
//
// Converts an image to greyscale, and computes its Laplacian, its Canny edges and its integral
// image (summed-area table). They are written to PREFIX_grey.pgm and so on. The default prefix is
// the image's name, in the current folder. With no arguments it draws a square, checks the results,
// and writes nothing.
#include "netpbm.hpp"

#include <gridstride/gridstride.cuh>

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <utility>

namespace gs = gridstride;
using gs::index_t;

namespace {

using shape = gs::extents<2>;
using pixels = gs::device_buffer<std::uint8_t>;

pixels to_grey(const netpbm::picture& picture) {
  pixels samples(picture.samples);
  if (picture.channels == 1) return samples;
  pixels grey(picture.height * picture.width, gs::uninitialized);
  const auto rgb = gs::row_major(samples, grey.size(), 3);
  gs::copy(gs::computed<int>(grey.size(),
                             [=] __device__(index_t i) {
                               return (21 * rgb(i, 0) + 72 * rgb(i, 1) + 7 * rgb(i, 2) + 50) / 100;
                             }),
           grey);
  return grey;
}

/// The absolute value of the five-point Laplacian.
gs::device_buffer<int> laplace(const pixels& grey, shape size) {
  gs::device_buffer<int> edges(grey.size(), gs::uninitialized);
  gs::stencil<1>(grey, edges, size, gs::boundary::clamp,
                 [] __device__(gs::neighbors<std::uint8_t, 2> at) {
                   return abs(at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0));
                 });
  return edges;
}

gs::device_buffer<std::int64_t> integral(const pixels& grey, shape size) {
  gs::device_buffer<std::int64_t> sums(grey.size(), gs::uninitialized);
  const auto table = gs::row_major(sums, size[0], size[1]);
  gs::inclusive_scan_rows(gs::row_major(grey, size[0], size[1]), table, gs::plus{});
  gs::inclusive_scan_cols(table, table, gs::plus{});
  return sums;
}

struct gradient {
  [[nodiscard]] __device__ int magnitude() const { return abs(down) + abs(across); }
  int down;
  int across;
};

/// The Sobel operator, after a 5x5 binomial approximation of a Gaussian blur.
gs::device_buffer<gradient> gradients(const pixels& grey, shape size) {
  pixels blurred(grey.size(), gs::uninitialized);
  gs::stencil<2>(grey, blurred, size, gs::boundary::mirror,
                 [] __device__(gs::neighbors<std::uint8_t, 2> at) {
                   constexpr int weights[] = {1, 4, 6, 4, 1};
                   int sum = 128;
                   for (int i = 0; i < 25; ++i)
                     sum += weights[i / 5] * weights[i % 5] * at(i / 5 - 2, i % 5 - 2);
                   return sum / 256;
                 });
  gs::device_buffer<gradient> slopes(grey.size(), gs::uninitialized);
  gs::stencil<1>(
      blurred, slopes, size, gs::boundary::clamp, [] __device__(gs::neighbors<std::uint8_t, 2> at) {
        return gradient{
            at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1),
            at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1)};
      });
  return slopes;
}

constexpr std::uint8_t weak = 1;
constexpr std::uint8_t strong = 255;

/// Non-maximum suppression and double thresholding: a pixel is marked weak or strong if its
/// gradient magnitude is a local maximum along the gradient's direction.
pixels suppress_non_maxima(const gs::device_buffer<gradient>& slopes, shape size) {
  pixels marks(slopes.size(), gs::uninitialized);
  gs::stencil<1>(
      slopes, marks, size, gs::boundary::constant(gradient{0, 0}),
      [] __device__(gs::neighbors<gradient, 2> at) {
        const gradient g = at(0, 0);
        const int dy =
            12 * abs(g.down) > 5 * abs(g.across) ? 1 : 0;  // 5/12 is about tan 22.5 degrees
        const int dx = 12 * abs(g.across) <= 5 * abs(g.down) ? 0
                       : dy * g.down * g.across < 0          ? -1
                                                             : 1;
        if (g.magnitude() <= at(-dy, -dx).magnitude() || g.magnitude() < at(dy, dx).magnitude())
          return 0;
        return g.magnitude() >= 120 ? int{strong} : g.magnitude() >= 50 ? int{weak} : 0;
      });
  return marks;
}

/// Edge tracking by hysteresis: weak pixels next to strong ones become strong, until none changes.
pixels canny(const pixels& grey, shape size) {
  pixels marks = suppress_non_maxima(gradients(grey, size), size);
  pixels next(marks.size(), gs::uninitialized);
  for (std::uint64_t before = 0; before != gs::sum(marks); std::swap(marks, next)) {
    before = gs::sum(marks);
    gs::stencil<1>(marks, next, size, gs::boundary::constant(0),
                   [] __device__(gs::neighbors<std::uint8_t, 2> at) {
                     bool joined = false;
                     for (int i = 0; i < 9; ++i)
                       joined = joined || at(i / 3 - 1, i % 3 - 1) == strong;
                     return at(0, 0) == weak && joined ? int{strong} : at(0, 0);
                   });
  }
  gs::transform(marks, marks,
                [] __device__(std::uint8_t mark) { return mark == strong ? mark : 0; });
  return marks;
}

/// Writes `values`, scaled so that `white` and above are white.
template <class T>
void save(const std::string& path, const gs::device_buffer<T>& values, shape size, double white) {
  pixels grey(values.size(), gs::uninitialized);
  gs::transform(values, grey, [=] __device__(T v) {
    return fmin(255 * static_cast<double>(v) / fmax(white, 1.0), 255.0);
  });
  netpbm::write(path, size[0], size[1], grey.to_host());
}

constexpr int square_side = 40;
constexpr int square_shade = 200;

netpbm::picture square() {
  netpbm::picture drawn{70, 90, 3, {}};
  for (int i = 0; i < 70 * 90; ++i) {
    const bool inside =
        i / 90 >= 10 && i / 90 < 10 + square_side && i % 90 >= 30 && i % 90 < 30 + square_side;
    drawn.samples.insert(drawn.samples.end(), 3, inside ? square_shade : 0);
  }
  return drawn;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 3) throw std::runtime_error("usage: image_edges [PICTURE.ppm|pgm [PREFIX]]");
  // The peak is in `canny`, while the grey image, the Laplacian and the integral image are held.
  constexpr memory_limit::footprint per_pixel{
      .host = 1, .device = 2 + sizeof(int) + sizeof(std::int64_t) + sizeof(gradient)};
  const netpbm::picture picture = argc > 1 ? netpbm::read(argv[1], per_pixel) : square();
  const shape size{picture.height, picture.width};
  const pixels grey = to_grey(picture);
  const auto curvature = laplace(grey, size);
  const auto sums = integral(grey, size);
  const pixels edges = canny(grey, size);

  const long long total = gs::to_host(sums.span().subspan(sums.size() - 1))[0];
  const long long laplace_total = gs::sum(curvature);
  const auto edge_pixels = static_cast<long long>(gs::sum(edges) / strong);
  std::printf(
      "the integral image ends in %lld\nthe Laplacian's sizes sum to %lld\nCanny finds %lld edge "
      "pixels\n",
      total, laplace_total, edge_pixels);

  if (argc == 1) {  // the outline is one pixel thick, give or take its corners
    const bool right = total == square_side * square_side * square_shade &&
                       laplace_total == 8 * square_side * square_shade &&
                       std::abs(edge_pixels - 4 * square_side) <= 8;
    if (!right) throw std::runtime_error("those are not the figures of the square");
    return 0;
  }
  const std::string prefix = argc > 2 ? argv[2] : std::filesystem::path(argv[1]).stem().string();
  save(prefix + "_grey.pgm", grey, size, 255);
  save(prefix + "_laplace.pgm", curvature, size, 64);
  save(prefix + "_canny.pgm", edges, size, strong);
  save(prefix + "_integral.pgm", sums, size, static_cast<double>(total));
  std::printf("wrote %s_{grey,laplace,canny,integral}.pgm\n", prefix.c_str());
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "image_edges: %s\n", failure.what());
  return 1;
}
