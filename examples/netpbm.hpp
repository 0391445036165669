// Reads PGM and PPM pictures, binary or plain, and writes PGM.
#pragma once

#include <cctype>
#include <cstdint>
#include <fstream>
#include <istream>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

namespace netpbm {

/// Samples run from 0 to 255, row by row, with a pixel's channels together.
struct picture {
  std::int64_t height;
  std::int64_t width;
  int channels;
  std::vector<std::uint8_t> samples;
};

/// The next number, after any white space and comments, or -1 if there is none below 2^31.
inline std::int64_t next_number(std::istream& in) {
  while ((in >> std::ws).peek() == '#')
    in.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  std::int32_t value = -1;
  return std::isdigit(in.peek()) != 0 && in >> value ? value : -1;
}

/// The first picture in the stream. Throws `std::runtime_error`, with `name` and the cause.
inline picture read(std::istream& in, const std::string& name) {
  const auto require = [&](bool holds, const std::string& why) {
    if (!holds) throw std::runtime_error(name + ": " + why);
  };
  const int kind = in.get() == 'P' ? in.get() : 0;
  require(kind == '2' || kind == '3' || kind == '5' || kind == '6',
          "it is not a PGM or PPM file, which begins P2, P3, P5 or P6");
  const bool plain = kind < '5';
  const std::int64_t width = next_number(in);
  const std::int64_t height = next_number(in);
  require(width > 0 && height > 0, "the width and height must be positive numbers");
  const std::int64_t white = next_number(in);
  require(white > 0 && white < 65536, "the largest value must be from 1 to 65535");
  if (!plain && in.get() == '#') in.ignore(std::numeric_limits<std::streamsize>::max(), '\n');

  picture result{height, width, kind == '3' || kind == '6' ? 3 : 1, {}};
  for (std::int64_t row = 1; row <= height; ++row) {
    for (std::int64_t i = 0; i < width * result.channels; ++i) {
      std::int64_t value = plain ? next_number(in) : in.get();
      if (!plain && white > 255) value = value * 256 + in.get();
      if (value < 0 || in.fail())
        require(false,
                "the samples stop in row " + std::to_string(row) + " of " + std::to_string(height));
      if (value > white)
        require(false,
                "row " + std::to_string(row) + " has a sample over " + std::to_string(white));
      result.samples.push_back(static_cast<std::uint8_t>((value * 255 + white / 2) / white));
    }
  }

  // A CRLF after the header would otherwise move every sample by one.
  const int next = plain ? (in >> std::ws).peek() : in.peek();
  require(next == std::istream::traits_type::eof() || next == 'P' || next == '#' || next == '\n',
          "there are more samples than the header says; was it saved as text?");
  return result;
}

inline picture read(const std::string& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in) throw std::runtime_error(path + " cannot be opened");
  return read(in, path);
}

inline void write(const std::string& path, std::int64_t height, std::int64_t width,
                  const std::vector<std::uint8_t>& grey) {
  std::ofstream out(path, std::ios::binary);
  out << "P5\n" << width << ' ' << height << "\n255\n";
  out.write(reinterpret_cast<const char*>(grey.data()), static_cast<std::streamsize>(grey.size()));
  out.close();
  if (!out) throw std::runtime_error(path + " cannot be written");
}

}  // namespace netpbm
