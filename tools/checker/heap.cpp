// Stands in front of the GNU C library's allocator, to see who asks for each block.
#include <checker/device_heap.hpp>
#include <checker/heap.hpp>
#include <checker/host_thread.hpp>
#include <checker/memory_map.hpp>
#include <checker/timeline.hpp>

#include <malloc.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>

extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* block);
}

namespace gridstride::detail::checker {
namespace {

struct heap_block {
  std::size_t bytes;
  bool is_hosts;
  std::optional<int> device = std::nullopt;  // whose kernel has claimed it
};

struct reachable_blocks {
  std::mutex mutex;
  std::map<std::uintptr_t, heap_block> by_address;
};

constinit std::atomic<bool> has_blocks = false;
constinit std::atomic<bool> is_host_admitted = false;

void* note_allocation(void* block, std::size_t bytes) {
  if (self.running == actor::checker || block == nullptr) return block;
  const bool is_hosts = self.running == actor::host;
  const inside_checker hidden;
  if (is_hosts && !is_host_admitted) return block;
  const std::lock_guard lock(the<reachable_blocks>().mutex);
  the<reachable_blocks>().by_address[address_of(block)] = {bytes, is_hosts};
  has_blocks = true;
  return block;
}

/// `get(size)` asks the C library for a block.
template <class Get>
void* allocate(std::size_t bytes, Get get) {
  if (self.running != actor::kernel || bytes == 0 || bytes > PTRDIFF_MAX)
    return note_allocation(get(bytes), bytes);
  const inside_checker hidden;
  void* const block = get(bytes + device_heap::red_zone_bytes);
  if (block != nullptr) device_heap::add(block, bytes);
  return block;
}

std::size_t size_on_device_heap(const void* block) {
  return self.running == actor::checker ? 0 : device_heap::size_of(block);
}

void note_free(void* block) {
  if (self.running == actor::checker || block == nullptr) return;
  const inside_checker hidden;
  if (!has_blocks) return;
  const std::lock_guard lock(the<reachable_blocks>().mutex);
  const auto freed = the<reachable_blocks>().by_address.extract(address_of(block));
  if (freed.empty() || !freed.mapped().device) return;
  the<timeline>().host_waits_for_device(*freed.mapped().device);  // as in Thrust's `cudaFree`
  the<memory_map>().remove(freed.key());
}

std::shared_ptr<region> region_of(std::uintptr_t first, const heap_block& block) {
  return std::make_shared<region>(block.is_hosts ? space::heap : space::unchecked, first,
                                  block.bytes, std::to_string(block.bytes) + " bytes on the heap");
}

}  // namespace

void admit_host_memory() { is_host_admitted = true; }
bool admits_host_memory() { return is_host_admitted; }

std::shared_ptr<region> claim_heap_block(std::uintptr_t address, int device) {
  const std::lock_guard lock(the<reachable_blocks>().mutex);
  std::map<std::uintptr_t, heap_block>& blocks = the<reachable_blocks>().by_address;
  const auto next = blocks.upper_bound(address);
  if (next == blocks.begin()) return nullptr;
  auto& [first, block] = *std::prev(next);
  if (address - first >= block.bytes) return nullptr;
  std::shared_ptr<region> claimed = region_of(first, block);
  if (!block.is_hosts) return claimed;
  // A block that overlaps pinned memory is not one of Thrust's.
  if (!the<memory_map>().add_if_vacant(claimed)) return nullptr;
  block.device = device;
  return claimed;
}

std::shared_ptr<region> find_heap_overrun(std::uintptr_t address) {
  const std::lock_guard lock(the<reachable_blocks>().mutex);
  const std::map<std::uintptr_t, heap_block>& blocks = the<reachable_blocks>().by_address;
  const auto next = blocks.upper_bound(address);
  std::size_t nearest = SIZE_MAX;
  std::shared_ptr<region> found;
  if (next != blocks.begin() && std::prev(next)->second.is_hosts) {
    const auto& [first, block] = *std::prev(next);
    const std::size_t room = malloc_usable_size(reinterpret_cast<void*>(first)) + heap_header_bytes;
    if (address - first >= block.bytes && address - first < room) {
      nearest = address - first - block.bytes;
      found = region_of(first, block);
    }
  }
  if (next != blocks.end() && next->second.is_hosts &&
      next->first - address <= std::min(nearest, heap_header_bytes))
    return region_of(next->first, next->second);
  return found;
}

extern "C" {

void* malloc(std::size_t size) noexcept { return allocate(size, __libc_malloc); }

void* calloc(std::size_t count, std::size_t size) noexcept {
  return note_allocation(__libc_calloc(count, size), count * size);
}

void* realloc(void* block, std::size_t size) noexcept {
  if (const std::size_t before = size_on_device_heap(block)) {  // the C library's own, as in printf
    void* const moved = note_allocation(__libc_malloc(size), size);
    if (moved == nullptr) return nullptr;
    const inside_checker hidden;
    std::memcpy(moved, block, std::min(before, size));
    device_heap::free(block, nullptr);
    return moved;
  }
  note_free(block);
  return note_allocation(__libc_realloc(block, size), size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return allocate(size, [=](std::size_t bytes) { return __libc_memalign(alignment, bytes); });
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  if (alignment < sizeof(void*) || (alignment & (alignment - 1)) != 0) return EINVAL;
  void* const made = aligned_alloc(alignment, size);
  if (made == nullptr) return ENOMEM;
  *block = made;
  return 0;
}

void free(void* block) noexcept {
  if (size_on_device_heap(block) != 0) return device_heap::free(block, __builtin_return_address(0));
  note_free(block);
  __libc_free(block);
}

}  // extern "C"
}  // namespace gridstride::detail::checker
