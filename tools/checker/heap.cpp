// Stands in front of the GNU C library's allocator, to see who asks for each block.
#include <checker/heap.hpp>
#include <checker/host_thread.hpp>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>

extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* block);
}

namespace gridstride::detail::checker {
namespace {

struct reachable_blocks {
  std::mutex mutex;
  std::map<std::uintptr_t, std::size_t> sizes;
};

constinit std::atomic<bool> has_blocks = false;

void* note_allocation(void* block, std::size_t bytes) {
  if (self.running == actor::host || self.running == actor::checker || block == nullptr)
    return block;
  const inside_checker hidden;
  const std::lock_guard lock(the<reachable_blocks>().mutex);
  the<reachable_blocks>().sizes[address_of(block)] = bytes;
  has_blocks = true;
  return block;
}

void note_free(void* block) {
  if (self.running == actor::checker || block == nullptr) return;
  const inside_checker hidden;
  if (!has_blocks) return;
  const std::lock_guard lock(the<reachable_blocks>().mutex);
  the<reachable_blocks>().sizes.erase(address_of(block));
}

}  // namespace

heap_block find_heap_block(std::uintptr_t address) {
  const std::lock_guard lock(the<reachable_blocks>().mutex);
  const std::map<std::uintptr_t, std::size_t>& sizes = the<reachable_blocks>().sizes;
  const auto next = sizes.upper_bound(address);
  if (next == sizes.begin()) return {};
  const auto [first, bytes] = *std::prev(next);
  return address - first < bytes ? heap_block{first, bytes} : heap_block{};
}

extern "C" {

void* malloc(std::size_t size) noexcept { return note_allocation(__libc_malloc(size), size); }

void* calloc(std::size_t count, std::size_t size) noexcept {
  return note_allocation(__libc_calloc(count, size), count * size);
}

void* realloc(void* block, std::size_t size) noexcept {
  note_free(block);
  return note_allocation(__libc_realloc(block, size), size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return note_allocation(__libc_memalign(alignment, size), size);
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  if (alignment < sizeof(void*) || (alignment & (alignment - 1)) != 0) return EINVAL;
  void* const made = note_allocation(__libc_memalign(alignment, size), size);
  if (made == nullptr) return ENOMEM;
  *block = made;
  return 0;
}

void free(void* block) noexcept {
  note_free(block);
  __libc_free(block);
}

}  // extern "C"
}  // namespace gridstride::detail::checker
