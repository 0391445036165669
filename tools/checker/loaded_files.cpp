#include <checker/host_thread.hpp>
#include <checker/loaded_files.hpp>

#include <cxxabi.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>

namespace gridstride::detail::checker {
namespace {

template <class T>
std::vector<T> read_items(std::FILE* file, std::size_t offset, std::size_t bytes) {
  std::vector<T> items(bytes / sizeof(T));
  const bool reached = std::fseek(file, static_cast<long>(offset), SEEK_SET) == 0;
  items.resize(reached ? std::fread(items.data(), sizeof(T), items.size(), file) : 0);
  return items;
}

/// `type` is `STT_TLS` or `STT_OBJECT`.
std::vector<named_variable> read_variables(const std::string& path, int type) {
  std::vector<named_variable> found;
  std::FILE* const file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) return found;
  for (const Elf64_Ehdr& header : read_items<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr))) {
    const std::vector<Elf64_Shdr> sections =
        read_items<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    for (const Elf64_Shdr& table : sections) {
      if (table.sh_type != SHT_SYMTAB) continue;
      const Elf64_Shdr& strings = sections.at(table.sh_link);
      const std::vector<char> names = read_items<char>(file, strings.sh_offset, strings.sh_size);
      for (const Elf64_Sym& symbol : read_items<Elf64_Sym>(file, table.sh_offset, table.sh_size)) {
        if (ELF64_ST_TYPE(symbol.st_info) == type && symbol.st_size != 0)
          found.push_back({symbol.st_value, symbol.st_size, &names.at(symbol.st_name)});
      }
    }
  }
  std::fclose(file);
  return found;
}

std::string path_of(const dl_phdr_info& file) {
  return *file.dlpi_name != 0 ? file.dlpi_name : "/proc/" + std::to_string(getpid()) + "/exe";
}

std::optional<segment> segment_in(const dl_phdr_info& file, std::uintptr_t address) {
  std::optional<segment> found;
  for (const Elf64_Phdr& part : std::span(file.dlpi_phdr, file.dlpi_phnum)) {
    const bool is_per_thread = part.p_type == PT_TLS && file.dlpi_tls_data != nullptr;
    // The loader protects PT_GNU_RELRO, which is listed after the writable segment that holds it.
    if (!is_per_thread && part.p_type != PT_LOAD && part.p_type != PT_GNU_RELRO) continue;
    const std::uintptr_t first =
        is_per_thread ? address_of(file.dlpi_tls_data) : file.dlpi_addr + part.p_vaddr;
    if (address - first >= part.p_memsz) continue;
    const segment::kind type = is_per_thread                ? segment::kind::per_thread
                               : (part.p_flags & PF_W) != 0 ? segment::kind::writable
                                                            : segment::kind::read_only;
    found = {type, first, part.p_memsz, path_of(file), file.dlpi_addr};
  }
  return found;
}

}  // namespace

std::optional<segment> find_segment(std::uintptr_t address) {
  struct search {
    std::uintptr_t wanted;
    std::optional<segment> found;
  };
  const auto each_file = [](dl_phdr_info* file, std::size_t /*size*/, void* state) {
    search& mine = *static_cast<search*>(state);
    mine.found = segment_in(*file, mine.wanted);
    return mine.found ? 1 : 0;
  };
  search state{address, std::nullopt};
  dl_iterate_phdr(each_file, &state);
  return state.found;
}

std::vector<segment> per_thread_segments() {
  const auto each_file = [](dl_phdr_info* file, std::size_t /*size*/, void* all) {
    const std::optional<segment> found = segment_in(*file, address_of(file->dlpi_tls_data));
    if (found && found->type == segment::kind::per_thread)
      static_cast<std::vector<segment>*>(all)->push_back(*found);
    return 0;
  };
  std::vector<segment> all;
  dl_iterate_phdr(each_file, &all);
  return all;
}

bool named_variable::is_shared() const {
  for (const char* built_in : {"threadIdx", "blockIdx", "blockDim", "gridDim", "__tls_guard"}) {
    if (symbol == built_in) return false;
  }
  for (const char* part : {"8emulator", "4nvcc", "3ptx", "7checker"}) {
    for (const std::string start : {"_ZN10gridstride6detail", "_ZZN10gridstride6detail"}) {
      if (symbol.starts_with(start + part)) return false;
    }
  }
  return !symbol.starts_with("_ZGV");  // says whether an object has been constructed
}

std::string named_variable::name() const {
  if (!symbol.starts_with("_Z")) return symbol;
  char* const demangled = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
  const std::string full = demangled != nullptr ? demangled : symbol;
  std::free(demangled);
  const std::size_t scope_end = full.rfind("::");
  return scope_end == std::string::npos ? full : full.substr(scope_end + 2);
}

std::vector<named_variable> global_variables(const segment& part) {
  return read_variables(part.path, STT_OBJECT);
}

// Only kernels ask, and they run one at a time.
const named_variable* nearest_variable(const segment& per_thread, std::uintptr_t address) {
  using variables_by_file = std::map<std::string, std::vector<named_variable>>;
  const auto [entry, is_new] = the<variables_by_file>().try_emplace(per_thread.path);
  std::vector<named_variable>& variables = entry->second;
  if (is_new) variables = read_variables(per_thread.path, STT_TLS);

  const std::size_t offset = address - per_thread.first;
  const auto distance = [&](const named_variable& one) -> std::size_t {
    if (offset < one.offset) return one.offset - offset;
    return offset - one.offset < one.bytes ? 0 : offset - one.offset - one.bytes + 1;
  };
  return variables.empty() ? nullptr : &*std::ranges::min_element(variables, {}, distance);
}

}  // namespace gridstride::detail::checker
