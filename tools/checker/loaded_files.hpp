// What the program's executable and libraries hold: code, variables and `__shared__` variables.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gridstride::detail::checker {

struct segment {
  enum class kind { read_only, writable, per_thread };

  kind type;
  std::uintptr_t first;
  std::size_t bytes;
  std::string path;
  std::uintptr_t load_address;
};

/// Of the per-thread segments, it searches only the caller's.
std::optional<segment> find_segment(std::uintptr_t address);

/// Those of the caller.
std::vector<segment> per_thread_segments();

struct named_variable {
  /// Whether a per-thread one is `__shared__`, and not the emulator's or the compiler's.
  [[nodiscard]] bool is_shared() const;
  [[nodiscard]] std::string name() const;

  std::size_t offset;  // from its file's load address, or in its per-thread segment
  std::size_t bytes;
  std::string symbol;
};

/// Those of the whole file that `part` belongs to. None, if it is stripped.
std::vector<named_variable> global_variables(const segment& part);

/// The variable that is nearest to `address`. Null if the file is stripped.
const named_variable* nearest_variable(const segment& per_thread, std::uintptr_t address);

}  // namespace gridstride::detail::checker
