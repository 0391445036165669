// A run of addresses of one kind, with its shadow.
#pragma once

#include <checker/access.hpp>

#include <string>

namespace gridstride::detail::checker {

enum class space {
  device,
  managed,
  pinned,
  variables,  // a page of the program's own
  static_shared,
  dynamic_shared,
  unchecked  // constants, the device's heap, and the emulator's state
};

class region {
 public:
  region(space type, std::uintptr_t start, std::size_t size, std::string description = {});
  region(const region&) = delete;
  region& operator=(const region&) = delete;
  ~region() { drop_shadow(); }

  [[nodiscard]] std::uintptr_t end() const { return first + bytes; }
  [[nodiscard]] bool holds(std::uintptr_t address) const { return address - first < bytes; }
  [[nodiscard]] bool holds(const access& one) const {
    return holds(one.address) && one.bytes <= end() - one.address;
  }
  [[nodiscard]] bool is_shared() const {
    return kind == space::static_shared || kind == space::dynamic_shared;
  }
  /// Freed and unchecked memory have none.
  [[nodiscard]] bool has_shadow() const { return stamps_ != nullptr; }

  [[nodiscard]] cell shadow_of(std::uintptr_t address) const {
    stamp* const at = stamps_ + (address / word_bytes - first / word_bytes);
    return {{at[0], at[plane_size_]}, {at[2 * plane_size_], at[3 * plane_size_]}};
  }

  void drop_shadow();

  /// As in "at offset 8 of 400 bytes from cudaMalloc", or "4 bytes past the end of ...".
  [[nodiscard]] std::string describe(std::uintptr_t address) const;

  space kind;
  std::uintptr_t first;
  std::size_t bytes;
  std::string name;

 private:
  [[nodiscard]] std::size_t shadow_bytes() const { return 4 * plane_size_ * sizeof(stamp); }

  // Each of a cell's four stamps lies in a plane of its own. Most memory never needs two of them,
  // and pages that are never written cost nothing.
  stamp* stamps_ = nullptr;
  std::size_t plane_size_ = 0;
};

}  // namespace gridstride::detail::checker
