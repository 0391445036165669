// What a GPU's compiler and driver would know of each kernel: its launch bounds, its static shared
// memory, and the dynamic shared memory that it has opted in to.
#pragma once

#include <gridstride/emulator/detail/call.hpp>
#include <gridstride/emulator/detail/symbol_table.hpp>

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gridstride::detail::emulator {

class kernel_resources {
 public:
  /// Only gridstride-nvcc sees `__launch_bounds__`.
  void bound(const void* kernel, int threads) {
    const std::lock_guard lock(mutex_);
    if (threads >= 1 && threads < max_block_threads) kernels_[kernel].max_threads = threads;
  }

  int max_threads(const void* kernel) {
    const std::lock_guard lock(mutex_);
    return kernels_[kernel].max_threads;
  }

  /// Counts only under GRIDSTRIDE_CHECKS=all, since it reads the program's symbol table.
  int static_shared_bytes(const void* kernel) {
    if (!checks_all()) return 0;
    const std::lock_guard lock(mutex_);
    std::optional<int>& bytes = kernels_[kernel].static_shared_bytes;
    if (!bytes) bytes = static_cast<int>(look_up_shared_bytes(kernel));
    if (*bytes > max_static_shared_bytes) {
      misuse("the kernel declares " + std::to_string(*bytes) +
                 " bytes of static shared memory, and nvcc allows 49152",
             cudaErrorInvalidKernelImage);
    }
    return *bytes;
  }

  /// On the current device.
  int max_dynamic_shared_bytes(const void* kernel) {
    const device& model = model_of(current_device);
    const int declared = static_shared_bytes(kernel);
    const std::lock_guard lock(mutex_);
    const std::map<int, int>& opted_in = kernels_[kernel].opted_in;
    const auto found = opted_in.find(current_device);
    if (found == opted_in.end()) return default_shared_bytes(model) - declared;
    return found->second < model.shared_bytes - declared ? found->second
                                                         : model.shared_bytes - declared;
  }

  void opt_in(const void* kernel, int bytes) {
    const int declared = static_shared_bytes(kernel);
    if (bytes < 0 || bytes > model_of(current_device).shared_bytes - declared) {
      misuse("the device has no " + std::to_string(std::int64_t{bytes} + declared) +
             " bytes of shared memory");
    }
    const std::lock_guard lock(mutex_);
    kernels_[kernel].opted_in[current_device] = bytes;
  }

 private:
  static constexpr int max_static_shared_bytes = 48 << 10;

  struct entry {
    int max_threads = max_block_threads;
    std::optional<int> static_shared_bytes;
    std::map<int, int> opted_in;  // by device
  };

  struct place {
    std::uintptr_t offset;
    const char* file = nullptr;
  };

  static place place_of(const void* kernel) {
    const auto visit = [](dl_phdr_info* file, std::size_t /*size*/, void* result) {
      place& wanted = *static_cast<place*>(result);
      for (int i = 0; i < file->dlpi_phnum; ++i) {
        const Elf64_Phdr& segment = file->dlpi_phdr[i];
        if (segment.p_type != PT_LOAD ||
            wanted.offset - file->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
          continue;
        wanted = {wanted.offset - file->dlpi_addr, file->dlpi_name};
        return 1;
      }
      return 0;
    };
    place found{reinterpret_cast<std::uintptr_t>(kernel)};
    dl_iterate_phdr(visit, &found);
    return found;
  }

  std::size_t look_up_shared_bytes(const void* kernel) {
    const auto [offset, file] = place_of(kernel);
    if (file == nullptr) return 0;
    const auto [symbols, is_new] = files_.try_emplace(file);
    if (is_new) symbols->second = read_symbols(file);
    return shared_bytes_declared_at(offset, symbols->second);
  }

  std::mutex mutex_;
  std::map<const void*, entry> kernels_;
  std::map<std::string, std::vector<elf_symbol>> files_;
};

}  // namespace gridstride::detail::emulator
