// Checks the operands of a copy or a memset, and submits it to its stream.
#pragma once

#include <gridstride/emulator/detail/ledger.hpp>
#include <gridstride/emulator/detail/work.hpp>

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

namespace gridstride::detail::emulator {

enum class side { host, device, either };

/// `height` runs of `width` bytes.
struct area {
  size_t width;
  size_t height = 1;
};

/// A `__managed__` variable cannot be told from any other of the program's.
inline bool is_in_a_variable(const void* pointer) {
  const auto holds = [](dl_phdr_info* file, std::size_t /*size*/, void* wanted) {
    const auto offset = reinterpret_cast<std::uintptr_t>(wanted) - file->dlpi_addr;
    for (int i = 0; i < file->dlpi_phnum; ++i) {
      const auto& part = file->dlpi_phdr[i];
      if (part.p_type == PT_LOAD && offset - part.p_vaddr < part.p_memsz) return 1;
    }
    return 0;
  };
  return dl_iterate_phdr(holds, const_cast<void*>(pointer)) != 0;
}

inline void require_usable(const char* noun, const void* pointer, size_t pitch, area size,
                           side claimed) {
  const auto refuse = [&](const std::string& why, cudaError_t code = cudaErrorInvalidValue) {
    misuse(std::string("the ") + noun + " " + why, code);
  };
  if (pointer == nullptr) refuse("is null");
  if (size.width > pitch) refuse("has a pitch under the width", cudaErrorInvalidPitchValue);
  const std::optional<resource> found = the<ledger>().find(pointer);
  if (!found) {
    if (claimed == side::device && !the<machine>().host_memory_may_be_device &&
        !is_in_a_variable(pointer))
      refuse("should be on the device, but is host memory: is the direction wrong?");
    return;
  }
  if (found->is_freed) refuse("has been freed: " + found->describe());
  if (claimed == side::host && found->is_on_device())
    refuse("should be on the host, but is device memory: is the direction wrong?");
  const size_t room = found->bytes - found->offset;
  if (size.width > room || size.height - 1 > (room - size.width) / pitch) {
    if (found->type == resource::registered_memory)  // the bytes beyond may well be the program's
      throw failure{cudaErrorInvalidValue, std::string("the ") + noun +
                                               " is out of range: it runs past the pinned " +
                                               found->describe()};
    refuse("is out of range: " + std::to_string((size.height - 1) * pitch + size.width) +
           " bytes at offset " + std::to_string(found->offset) + " of " + found->describe());
  }
}

inline void copy(void* to, size_t to_pitch, const void* from, size_t from_pitch, area size,
                 cudaMemcpyKind kind, cudaStream_t stream) {
  if (kind > cudaMemcpyDefault) misuse("no such direction", cudaErrorInvalidMemcpyDirection);
  if (size.width == 0 || size.height == 0) return;
  const auto side_if = [&](cudaMemcpyKind on_device) {
    if (kind == cudaMemcpyDefault) return side::either;
    return kind == on_device || kind == cudaMemcpyDeviceToDevice ? side::device : side::host;
  };
  require_usable("destination", to, to_pitch, size, side_if(cudaMemcpyHostToDevice));
  require_usable("source", from, from_pitch, size, side_if(cudaMemcpyDeviceToHost));
  submit(stream, [=] {
    for (size_t row = 0; row < size.height; ++row) {
      std::memmove(static_cast<std::byte*>(to) + row * to_pitch,
                   static_cast<const std::byte*>(from) + row * from_pitch, size.width);
    }
  });
  if (is_checked() && running_block == nullptr) observer::copied(to, from, queue_of(stream));
}

inline cudaError_t copy_bytes(const char* name, void* to, const void* from, size_t bytes,
                              cudaMemcpyKind kind, cudaStream_t stream = nullptr) {
  return serve(name, [&] { copy(to, bytes, from, bytes, {bytes}, kind, stream); });
}

inline cudaError_t set(const char* name, void* to, size_t pitch, int value, area size,
                       cudaStream_t stream = nullptr) {
  return serve(name, [&] {
    if (size.width == 0 || size.height == 0) return;
    require_usable("destination", to, pitch, size, side::device);
    submit(stream, [=] {
      for (size_t row = 0; row < size.height; ++row)
        std::memset(static_cast<std::byte*>(to) + row * pitch, value, size.width);
    });
  });
}

}  // namespace gridstride::detail::emulator
