// Processes and files.
#pragma once

#include <nvcc/options.hpp>

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace gridstride::detail::nvcc {

/// Another program has failed, and has said why.
struct command_failed {};

/// A running program. It is waited for, at the latest, on destruction.
class process {
 public:
  /// With `is_quiet`, its standard error is discarded.
  process(const arguments& command, bool is_verbose, bool is_quiet = false);
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process() { succeeds(); }

  bool succeeds();

 private:
  pid_t id_ = 0;
  bool has_succeeded_ = false;
};

/// Throws `command_failed`.
void run(const arguments& command, bool is_verbose);

class temporary_directory {
 public:
  temporary_directory();
  temporary_directory(const temporary_directory&) = delete;
  temporary_directory& operator=(const temporary_directory&) = delete;
  ~temporary_directory();

  /// A name that has not been given out yet.
  std::string new_file(const char* suffix) { return path_ / (std::to_string(files_++) + suffix); }

 private:
  std::filesystem::path path_;
  int files_ = 0;
};

std::string read_file(const std::string& path);

/// An empty `path` means standard output.
void write_file(const std::string& path, std::string_view text);

}  // namespace gridstride::detail::nvcc
