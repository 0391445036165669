// Builds the bytes of .npy files.
#pragma once

#include <string>

namespace test {

inline std::string npy_file(const std::string& header, const std::string& data, char version = 1) {
  const std::string length =
      static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0');
  return std::string("\x93NUMPY") + version + '\0' + length + header + data;
}

inline std::string npy_header(const std::string& type, const std::string& shape,
                              const std::string& order = "False") {
  return "{'descr': " + type + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }  \n";
}

}  // namespace test
