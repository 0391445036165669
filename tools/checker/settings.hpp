// The environment variables that a checked program reads.
#pragma once

#include <cstdlib>
#include <string_view>

namespace gridstride::detail::checker {

inline bool is_set(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != 0 && value != std::string_view("0");
}

inline bool wants_profile() { return is_set("GRIDSTRIDE_PROFILE"); }

inline bool allows_uninitialized() {
  static const bool allows = is_set("GRIDSTRIDE_ALLOW_UNINITIALIZED");
  return allows;
}

}  // namespace gridstride::detail::checker
