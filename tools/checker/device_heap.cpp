#include <checker/device_heap.hpp>
#include <checker/host_thread.hpp>
#include <checker/memory_map.hpp>
#include <checker/resident_block.hpp>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>

namespace gridstride::detail::checker::device_heap {
namespace {

struct quarantine {
  static constexpr std::size_t most_blocks = 4096;
  static constexpr std::size_t most_bytes = 16 << 20;

  std::mutex mutex;
  std::deque<void*> blocks;
  std::size_t bytes = 0;
};

constinit std::atomic<std::uint64_t> releases = 0;

/// Releases half at a time, since every resident block must then drop its shortcuts.
void keep_for_a_while(void* block, std::size_t bytes) {
  auto& held = the<quarantine>();
  const std::lock_guard lock(held.mutex);
  if (held.blocks.size() >= quarantine::most_blocks || held.bytes >= quarantine::most_bytes) {
    ++releases;
    while (held.blocks.size() > quarantine::most_blocks / 2 ||
           held.bytes > quarantine::most_bytes / 2) {
      void* const oldest = held.blocks.front();
      held.blocks.pop_front();
      held.bytes -= size_of(oldest);
      the<memory_map>().remove(address_of(oldest));
      std::free(oldest);
    }
  }
  held.blocks.push_back(block);
  held.bytes += bytes;
}

}  // namespace

void add(void* block, std::size_t bytes) {
  std::memset(block, poison, bytes);
  the<memory_map>().add_allocation(space::device, address_of(block), bytes, "malloc in a kernel");
  the<memory_map>().find(address_of(block))->is_on_device_heap = true;
}

std::size_t size_of(const void* block) {
  if (!mapped_addresses.may_hold(address_of(block))) return 0;
  const inside_checker hidden;
  const std::shared_ptr<region> found = the<memory_map>().find(address_of(block));
  return found != nullptr && found->is_on_device_heap && found->first == address_of(block)
             ? found->bytes
             : 0;
}

void free(void* block, const void* code) {
  const bool is_in_kernel = self.running == actor::kernel;
  const inside_checker hidden;
  const std::shared_ptr<region> freed = the<memory_map>().find(address_of(block));
  if (is_in_kernel) self.block->check_free({freed->first, freed->bytes, code, false, true});
  if (!freed->has_shadow()) return;
  the<memory_map>().mark_freed(freed->first);
  keep_for_a_while(block, freed->bytes);
  if (is_in_kernel) self.block->forget_released_memory();
}

std::uint64_t generation() { return releases.load(std::memory_order_relaxed); }

}  // namespace gridstride::detail::checker::device_heap
