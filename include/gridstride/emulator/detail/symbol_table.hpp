// What the symbol table of a loaded file says about `__shared__` variables, which are thread-local.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace gridstride::detail::emulator {

struct elf_symbol {
  int type;  // as STT_FUNC or STT_TLS
  std::uintptr_t offset;
  std::size_t bytes;
  std::string name;
};

/// The functions and thread-local variables. None, if the file is stripped or cannot be read.
inline std::vector<elf_symbol> read_symbols(const char* path) {
  std::vector<elf_symbol> found;
  std::FILE* const file = std::fopen(*path != 0 ? path : "/proc/self/exe", "rb");
  if (file == nullptr) return found;
  const auto read = [&]<class T>(T /*type*/, std::size_t offset, std::size_t bytes) {
    std::vector<T> items(bytes / sizeof(T));
    const bool reached = std::fseek(file, static_cast<long>(offset), SEEK_SET) == 0;
    items.resize(reached ? std::fread(items.data(), sizeof(T), items.size(), file) : 0);
    return items;
  };
  for (const Elf64_Ehdr& header : read(Elf64_Ehdr{}, 0, sizeof(Elf64_Ehdr))) {
    const std::vector<Elf64_Shdr> sections =
        read(Elf64_Shdr{}, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    for (const Elf64_Shdr& table : sections) {
      if (table.sh_type != SHT_SYMTAB) continue;
      const Elf64_Shdr& strings = sections.at(table.sh_link);
      const std::vector<char> names = read(char{}, strings.sh_offset, strings.sh_size);
      for (const Elf64_Sym& one : read(Elf64_Sym{}, table.sh_offset, table.sh_size)) {
        const int type = ELF64_ST_TYPE(one.st_info);
        if ((type == STT_TLS || type == STT_FUNC) && one.st_size != 0)
          found.push_back({type, one.st_value, one.st_size, &names.at(one.st_name)});
      }
    }
  }
  std::fclose(file);
  return found;
}

/// The bytes of the `__shared__` variables that the function at `offset` declares in its own body.
inline std::size_t shared_bytes_declared_at(std::uintptr_t offset,
                                            const std::vector<elf_symbol>& symbols) {
  std::map<std::string, std::size_t> variables;  // each file that has the kernel repeats its names
  for (const elf_symbol& function : symbols) {
    if (function.type != STT_FUNC || function.offset != offset) continue;
    // The Itanium ABI names a local variable _ZZ<function>E<variable>.
    const std::string& name = function.name;
    const std::string prefix =
        "_ZZ" + (name.starts_with("_Z") ? name.substr(2) : std::to_string(name.size()) + name) +
        "E";
    for (const elf_symbol& one : symbols) {
      if (one.type == STT_TLS && one.name.starts_with(prefix)) variables[one.name] = one.bytes;
    }
  }
  std::size_t total = 0;
  for (const auto& [name, bytes] : variables) total += bytes;
  return total;
}

}  // namespace gridstride::detail::emulator
