#include <nvcc/system.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <system_error>
#include <utility>

namespace gridstride::detail::nvcc {
namespace {

[[noreturn]] void fail(const std::string& action, int code = errno) {
  throw std::system_error(code, std::generic_category(), "cannot " + action);
}

}  // namespace

process::process(const arguments& command, bool is_verbose, bool is_quiet) {
  std::vector<char*> pointers;
  std::string shown = "#$";
  for (const std::string& one : command) {
    pointers.push_back(const_cast<char*>(one.c_str()));
    shown += ' ' + one;
  }
  pointers.push_back(nullptr);
  if (is_verbose) std::cerr << shown << '\n';

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (is_quiet) posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const int code = posix_spawnp(&id_, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) fail("run " + command[0], code);
}

bool process::succeeds() {
  int status = 0;
  if (id_ != 0) has_succeeded_ = waitpid(std::exchange(id_, 0), &status, 0) > 0 && status == 0;
  return has_succeeded_;
}

void run(const arguments& command, bool is_verbose) {
  if (!process(command, is_verbose).succeeds()) throw command_failed();
}

temporary_directory::temporary_directory() {
  std::string pattern = std::filesystem::temp_directory_path() / "gridstride-nvcc.XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail("make " + pattern);
  path_ = pattern;
}

temporary_directory::~temporary_directory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::string& path) {
  std::string text(std::filesystem::file_size(path), '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)))
    fail("read " + path);
  return text;
}

void write_file(const std::string& path, std::string_view text) {
  std::ofstream file;
  if (!path.empty()) file.open(path, std::ios::binary);
  if (!(path.empty() ? std::cout : file).write(text.data(), std::ssize(text)).flush())
    fail("write " + path);
}

}  // namespace gridstride::detail::nvcc
