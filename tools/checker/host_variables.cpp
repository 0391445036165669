#include <checker/host_thread.hpp>
#include <checker/host_variables.hpp>
#include <checker/memory_map.hpp>
#include <checker/report.hpp>

#include <utility>

extern "C" char __executable_start[], _end[];  // from the linker

namespace gridstride::detail::checker {
namespace {

[[gnu::always_inline]] inline bool is_in_executable(std::uintptr_t address) {
  return address >= address_of(__executable_start) && address < address_of(_end);
}

bool is_pinned(std::uintptr_t address) {
  const std::shared_ptr<region> found = the<memory_map>().find(address);
  return found != nullptr && found->kind == space::pinned;
}

}  // namespace

void host_variables::note_argument(std::uintptr_t address) {
  if (!is_in_executable(address) || is_pinned(address) || is_pinned(address - 1)) return;
  const std::lock_guard lock(mutex_);

  // The pointer may be the end of a range in the variable before.
  const by_address::value_type* const before = holder(all(), address - 1);
  if (before != nullptr && is_reachable(*before)) return;
  if (const by_address::value_type* const found = holder(all(), address)) passed_.insert(*found);
}

void host_variables::note_device_address(std::uintptr_t address) {
  const std::lock_guard lock(mutex_);
  device_addresses_.insert(address);
}

void host_variables::note_addresses_in(std::uintptr_t first, std::size_t bytes) {
  constexpr std::size_t size = sizeof(void*);
  for (std::uintptr_t at = first + -first % size; at + size <= first + bytes; at += size) {
    const std::uintptr_t value = *reinterpret_cast<const std::uintptr_t*>(at);
    if (!is_in_executable(value)) continue;
    const inside_checker hidden;
    the<host_variables>().note_device_address(value);
  }
}

bool host_variables::is_unreachable(std::uintptr_t address) {
  if (!is_in_executable(address)) return false;
  const std::lock_guard lock(mutex_);
  const by_address::value_type* const found = holder(passed_, address);
  return found != nullptr && !is_reachable(*found) && !is_pinned(address);
}

std::string host_variables::describe(std::uintptr_t address) {
  const std::lock_guard lock(mutex_);
  const by_address::value_type* const found = holder(all(), address);
  if (found == nullptr) return "in a global variable, at " + hexadecimal(address);
  return "at offset " + std::to_string(address - found->first) + " of the variable " +
         found->second.name();
}

const host_variables::by_address& host_variables::all() {
  if (all_) return *all_;
  all_.emplace();
  if (const std::optional<segment> part = find_segment(address_of(__executable_start))) {
    for (const named_variable& one : global_variables(*part))
      all_->emplace(part->load_address + one.offset, one);
  }
  return *all_;
}

const host_variables::by_address::value_type* host_variables::holder(const by_address& among,
                                                                     std::uintptr_t address) {
  const auto next = among.upper_bound(address);
  if (next == among.begin()) return nullptr;
  const by_address::value_type& found = *std::prev(next);
  return address - found.first < found.second.bytes ? &found : nullptr;
}

bool host_variables::is_reachable(const by_address::value_type& variable) const {
  const auto& [first, what] = variable;
  const auto told = device_addresses_.lower_bound(first);
  return first % observer::managed_alignment == 0 ||
         (told != device_addresses_.end() && *told - first < what.bytes);
}

}  // namespace gridstride::detail::checker
