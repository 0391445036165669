// Asks Linux about the protection of the program's memory.
#pragma once

#include <cinttypes>
#include <cstddef>
#include <cstdint>
#include <cstdio>

namespace gridstride::detail::emulator {

/// Whether any of some bytes are mapped without write access. False if that cannot be found out.
inline bool has_read_only_pages(const void* pointer, std::size_t bytes) {
  std::FILE* const mappings = std::fopen("/proc/self/maps", "r");
  if (mappings == nullptr) return false;
  const auto first = reinterpret_cast<std::uintptr_t>(pointer);
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  char access[5];
  bool found = false;
  while (!found && start < first + bytes &&
         std::fscanf(mappings, "%" SCNxPTR "-%" SCNxPTR " %4s%*[^\n]", &start, &end, access) == 3)
    found = start < first + bytes && first < end && access[1] != 'w';
  std::fclose(mappings);
  return found;
}

}  // namespace gridstride::detail::emulator
