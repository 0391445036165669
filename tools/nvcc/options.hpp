// What a command line asks for.
#pragma once

#include <nvcc/rewrite.hpp>

#include <stdexcept>
#include <string>
#include <vector>

namespace gridstride::detail::nvcc {

using arguments = std::vector<std::string>;

struct input {
  /// `linker` is an object, an archive or a linker flag, whose order matters.
  enum class kind { cuda, cpp, c, linker };

  std::string text;
  kind type;
};

struct options {
  enum class goal {
    program,
    objects,
    archive,
    device_link,
    preprocess,
    dependencies,
    version,
    help
  };

  goal wanted = goal::program;
  std::string compiler = "g++";
  std::string standard = "-std=gnu++17";
  std::string output;
  std::string output_directory;
  std::vector<input> inputs;
  arguments preprocessor_flags;
  arguments cuda_macros;     // for .cu files only
  arguments compiler_flags;  // these go to the preprocessor and the linker too
  arguments runtime;         // the archives that are linked last
  std::string checker;       // the archive that -fsanitize=gridstride links
  bool is_checked = false;
  arguments dependency_flags;
  std::string dependency_file;
  int architecture = 750;
  bool is_verbose = false;
  rewrite_options rewriting;
  arguments warnings;
};

class usage_error : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Reads nvcc's command line, without the program's name.
options parse_nvcc_options(const arguments& given);

/// Reads the command line of a host compiler, with its name, as CMake passes it to a launcher. The
/// files whose names end in .cu.cpp are CUDA.
options parse_host_options(const arguments& given);

}  // namespace gridstride::detail::nvcc
