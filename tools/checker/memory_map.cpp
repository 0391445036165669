#include <checker/device_heap.hpp>
#include <checker/memory_map.hpp>
#include <checker/report.hpp>

#include <cstdlib>

namespace gridstride::detail::checker {

void address_filter::insert(std::uintptr_t first, std::uintptr_t end) {
  for (std::uintptr_t at = first - first % granule; at < end; at += granule) {
    std::uint64_t*& table = tables_[table_of(at)];
    if (table == nullptr) {
      void* const bits = std::calloc(table_span / granule / 8, 1);
      if (bits == nullptr) fail("the host is out of memory");
      __atomic_store_n(&table, static_cast<std::uint64_t*>(bits), __ATOMIC_RELEASE);
    }
    std::uint64_t& word = table[word_of(at)];
    __atomic_store_n(&word, word | bit_of(at), __ATOMIC_RELAXED);
  }
}

// A granule at either end may hold another region too.
void address_filter::erase(std::uintptr_t first, std::uintptr_t end) {
  for (std::uintptr_t at = first + -first % granule; at + granule <= end; at += granule) {
    if (!may_hold(at)) continue;
    std::uint64_t& word = tables_[table_of(at)][word_of(at)];
    __atomic_store_n(&word, word & ~bit_of(at), __ATOMIC_RELAXED);
  }
}

void memory_map::add_allocation(space kind, std::uintptr_t first, std::size_t bytes,
                                const char* origin) {
  const std::lock_guard lock(mutex_);
  // The program may pin its own variables.
  regions_.erase(regions_.lower_bound(first), regions_.lower_bound(first + bytes));
  regions_[first] =
      std::make_shared<region>(kind, first, bytes, std::to_string(bytes) + " bytes from " + origin);
  mapped_addresses.insert(first, first + bytes);
  if (kind == space::device) forbidden_addresses.insert(first, first + bytes);
}

bool memory_map::add_if_vacant(const std::shared_ptr<region>& one) {
  const std::lock_guard lock(mutex_);
  const auto next = regions_.lower_bound(one->end());
  if (next != regions_.begin() && std::prev(next)->second->end() > one->first) return false;
  regions_.emplace_hint(next, one->first, one);
  mapped_addresses.insert(one->first, one->end());
  return true;
}

std::shared_ptr<region> memory_map::add_variables(std::uintptr_t first, std::size_t bytes) {
  constexpr std::size_t page_bytes = 4096;
  const std::uintptr_t first_page = first - first % page_bytes;
  const std::lock_guard lock(mutex_);
  for (std::uintptr_t page = first_page; page < first + bytes; page += page_bytes) {
    if (regions_.contains(page)) continue;
    regions_[page] = std::make_shared<region>(space::variables, page, page_bytes);
    mapped_addresses.insert(page, page + page_bytes);
  }
  return regions_[first_page];
}

void memory_map::mark_freed(std::uintptr_t first) {
  const std::lock_guard lock(mutex_);
  const auto found = regions_.find(first);
  if (found == regions_.end()) return;
  found->second->drop_shadow();
  forbidden_addresses.insert(first, found->second->end());
}

void memory_map::remove(std::uintptr_t first) {
  const std::lock_guard lock(mutex_);
  const auto found = regions_.find(first);
  if (found == regions_.end()) return;
  mapped_addresses.erase(first, found->second->end());
  forbidden_addresses.erase(first, found->second->end());
  regions_.erase(found);
}

std::shared_ptr<region> memory_map::find(std::uintptr_t address) {
  const std::lock_guard lock(mutex_);
  const auto next = regions_.upper_bound(address);
  if (next == regions_.begin() || !std::prev(next)->second->holds(address)) return nullptr;
  return std::prev(next)->second;
}

std::shared_ptr<region> memory_map::find_overrun(std::uintptr_t address) {
  const auto is_padded = [](const region& one) {
    return one.kind != space::variables && one.kind != space::heap &&
           !one.name.ends_with("cudaHostRegister");
  };
  const std::lock_guard lock(mutex_);
  const auto next = regions_.upper_bound(address);
  if (next != regions_.end() && is_padded(*next->second) &&
      next->first - address <= heap_header_bytes)
    return next->second;
  if (next == regions_.begin()) return nullptr;
  const std::shared_ptr<region>& before = std::prev(next)->second;
  const std::size_t red_zone =
      before->is_on_device_heap ? device_heap::red_zone_bytes : observer::red_zone_bytes;
  return is_padded(*before) && address - before->end() < red_zone ? before : nullptr;
}

}  // namespace gridstride::detail::checker
