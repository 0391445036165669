// Red zones round `__shared__` variables, for AddressSanitizer. They are thread-local, and spaced
// out by qualifiers.hpp; the program's symbol table says where each one ends.
#pragma once

#include <gridstride/emulator/detail/sanitizers.hpp>
#include <gridstride/emulator/detail/symbol_table.hpp>
#include <gridstride/emulator/qualifiers.hpp>

#include <cxxabi.h>
#include <link.h>

#include <cstddef>
#include <cstdlib>
#include <string>
#include <vector>

namespace gridstride::detail::emulator {

struct thread_variable {
  const char* first;
  const char* last;
  std::string symbol;
};

/// Calls `visit(variables, first, last)` for the calling thread's storage in each loaded file that
/// has spaced variables.
template <class Visit>
void for_each_spaced_storage(Visit visit) {
  const auto each_file = [](dl_phdr_info* file, std::size_t /*size*/, void* visitor) {
    for (int i = 0; i < file->dlpi_phnum && file->dlpi_tls_data != nullptr; ++i) {
      const auto& segment = file->dlpi_phdr[i];
      if (segment.p_type != PT_TLS || segment.p_align < GRIDSTRIDE_DETAIL_SHARED_SPACING) continue;
      const auto* const storage = static_cast<const char*>(file->dlpi_tls_data);
      std::vector<thread_variable> variables;
      for (const elf_symbol& one : read_symbols(file->dlpi_name)) {
        if (one.type == STT_TLS)
          variables.push_back({storage + one.offset, storage + one.offset + one.bytes, one.name});
      }
      // On x86-64 the segment ends at the thread pointer, and so is padded to its alignment.
      std::size_t bytes = segment.p_memsz;
#ifdef __x86_64__
      if (*file->dlpi_name == 0) bytes += -bytes % segment.p_align;
#endif
      (*static_cast<Visit*>(visitor))(variables, storage, storage + bytes);
    }
    return 0;
  };
  dl_iterate_phdr(each_file, &visit);
}

/// The loader may put another file's thread-local storage in the padding that follows the last
/// spaced variable. The C library's `errno` often ends up there.
inline void unpoison_unspaced_storage() {
  const auto each_file = [](dl_phdr_info* file, std::size_t /*size*/, void* /*unused*/) {
    for (int i = 0; i < file->dlpi_phnum && file->dlpi_tls_data != nullptr; ++i) {
      const auto& segment = file->dlpi_phdr[i];
      if (segment.p_type == PT_TLS && segment.p_align < GRIDSTRIDE_DETAIL_SHARED_SPACING)
        __asan_unpoison_memory_region(file->dlpi_tls_data, segment.p_memsz);
    }
    return 0;
  };
  dl_iterate_phdr(each_file, nullptr);
}

GRIDSTRIDE_DETAIL_PER_THREAD bool shared_is_guarded = false;

/// Poisons what follows each spaced variable of the calling thread, up to the next variable.
inline void guard_shared_variables() {
  if (!has_asan() || shared_is_guarded) return;
  shared_is_guarded = true;
  for_each_spaced_storage([](const auto& variables, const char* first, const char* last) {
    for (const thread_variable& one : variables) {
      if ((one.first - first) % GRIDSTRIDE_DETAIL_SHARED_SPACING != 0) continue;
      const char* next = last;
      for (const thread_variable& other : variables) {
        if (other.last > one.last && other.first < next) next = other.first;
      }
      if (next > one.last)
        __asan_poison_memory_region(one.last, static_cast<std::size_t>(next - one.last));
    }
  });
  unpoison_unspaced_storage();
}

/// Says which variable's red zone holds `address`, if one does.
inline std::string describe_shared_overflow(const void* address) {
  const auto* const byte = static_cast<const char*>(address);
  std::string text;
  for_each_spaced_storage([&](const auto& variables, const char* first, const char* last) {
    if (byte < first || byte >= last) return;
    std::ptrdiff_t nearest = last - first;
    for (const thread_variable& one : variables) {
      const bool past = byte >= one.last;
      const std::ptrdiff_t distance = past ? byte - one.last : one.first - byte;
      if (distance >= nearest) continue;
      nearest = distance;
      char* const name = abi::__cxa_demangle(one.symbol.c_str(), nullptr, nullptr, nullptr);
      text = ", " + std::to_string(distance) + (past ? " bytes past" : " bytes before") +
             " the __shared__ variable " + (name != nullptr ? name : one.symbol);
      std::free(name);
    }
  });
  return text;
}

}  // namespace gridstride::detail::emulator
