#include <checker/block_memory.hpp>
#include <checker/heap.hpp>
#include <checker/host_thread.hpp>
#include <checker/host_variables.hpp>
#include <checker/loaded_files.hpp>
#include <checker/memory_map.hpp>
#include <checker/report.hpp>

#include <cstring>
#include <utility>

namespace gridstride::detail::checker {
namespace {

region* find_in(const std::multimap<std::uintptr_t, std::shared_ptr<region>>& regions,
                std::uintptr_t address) {
  const auto next = regions.upper_bound(address);
  if (next == regions.begin() || !std::prev(next)->second->holds(address)) return nullptr;
  return std::prev(next)->second.get();
}

block_memory::answer refuse(const char* problem, const access& one, const region& near) {
  return {nullptr, problem + (": " + describe(one)) + " " + near.describe(one.address)};
}

}  // namespace

void block_memory::begin_grid(instant floor, int device) {
  device_ = device;
  floor_ = floor;
  dynamic_shared_.reset();
  others_.clear();
  used_shared_.clear();
  if (pthread_equal(std::exchange(owner_, pthread_self()), pthread_self()) == 0)
    static_shared_.clear();
  thread_storage_ = per_thread_segments();
}

// The stamps of earlier blocks can stay, since their times show them for what they are.
void block_memory::begin_block(std::uintptr_t dynamic_shared, std::size_t bytes) {
  if (dynamic_shared_ == nullptr) {
    dynamic_shared_ =
        std::make_unique<region>(space::dynamic_shared, dynamic_shared, bytes,
                                 std::to_string(bytes) + " bytes of dynamic shared memory");
  }
  dynamic_shared_->first = dynamic_shared;
  peers_.clear();
}

void block_memory::end_block() {
  for (region* const variable : used_shared_) {
    std::memset(reinterpret_cast<void*>(variable->first), poison, variable->bytes);
    variable->filler = poison;
  }
}

void block_memory::forget_freed() {
  std::erase_if(others_, [](const regions::value_type& one) {
    return one.second->is_on_device_heap && !one.second->has_shadow();
  });
}

block_memory::answer block_memory::find(const access& one) {
  if (auto& variables = the<host_variables>(); variables.is_unreachable(one.address)) {
    return {nullptr, "host memory in a kernel: " + describe(one) + " " +
                         variables.describe(one.address) +
                         ", whose address on the host was passed to a kernel"};
  }
  answer start = find_start(one);
  const region* const found = start.found;
  if (found == nullptr || found->kind == space::unchecked) return start;
  if (found->kind == space::read_only)
    return one.writes ? refuse("read-only memory", one, *found) : start;
  if (!found->has_shadow()) return refuse("use of freed memory", one, *found);
  if (!found->holds(one.address, one.bytes) && found->kind != space::variables)
    return refuse("out of bounds", one, *found);
  return start;
}

/// Nothing, unless the access starts in this block's shared memory or close to it.
std::optional<block_memory::answer> block_memory::find_shared(const access& one) {
  const region& dynamic = *dynamic_shared_;
  if (dynamic.holds(one.address)) return answer{dynamic_shared_.get(), {}};
  if (one.address - dynamic.end() < observer::red_zone_bytes ||
      dynamic.first - one.address <= heap_header_bytes)
    return refuse("out of bounds", one, dynamic);

  if (region* const known = find_in(static_shared_, one.address)) return use_shared(*known);
  for (const segment& storage : thread_storage_) {
    if (one.address - storage.first < storage.bytes) return find_in_thread_storage(storage, one);
  }
  return std::nullopt;
}

block_memory::answer block_memory::find_start(const access& one) {
  if (region* const known = find_in(others_, one.address)) return {known, {}};
  if (std::optional<answer> own = find_shared(one)) return *std::move(own);
  for (block_memory* const peer : peers_) {
    if (const std::optional<answer> remote = peer->find_shared(one))
      return {remote->found, remote->problem, true};
  }
  if (std::shared_ptr<region> found = the<memory_map>().find(one.address))
    return keep(std::move(found));
  if (const std::shared_ptr<region> near = the<memory_map>().find_overrun(one.address))
    return refuse("out of bounds", one, *near);
  if (std::shared_ptr<region> found = claim_heap_block(one.address, device_))
    return keep(std::move(found));
  if (const std::shared_ptr<region> near = find_heap_overrun(one.address))
    return refuse("out of bounds", one, *near);
  return find_in_loaded_files(one);
}

block_memory::answer block_memory::find_in_loaded_files(const access& one) {
  const std::optional<segment> part = find_segment(one.address);
  if (!part) {
    constexpr std::uintptr_t page_bytes = 4096;
    const std::string where = describe(one) + " at " + hexadecimal(one.address);
    if (one.address < page_bytes) return {nullptr, "null pointer in a kernel: " + where};
    return {nullptr, "host memory in a kernel: " + where + ", which is in no CUDA allocation" +
                         (admits_host_memory() ? " and in no live vector of Thrust's" : "")};
  }
  if (part->type == segment::kind::writable)
    return keep(the<memory_map>().add_variables(one.address, one.bytes));
  if (part->type == segment::kind::per_thread) return find_in_thread_storage(*part, one);
  return keep(std::make_shared<region>(space::read_only, part->first, part->bytes,
                                       "the constants or code of a loaded file"));
}

block_memory::answer block_memory::find_in_thread_storage(const segment& storage,
                                                          const access& one) {
  const named_variable* const variable = nearest_variable(storage, one.address);
  if (variable == nullptr)
    return keep(std::make_shared<region>(space::unchecked, storage.first, storage.bytes));
  const std::shared_ptr<region> found = std::make_shared<region>(
      variable->is_shared() ? space::static_shared : space::unchecked,
      storage.first + variable->offset, variable->bytes,
      variable->is_shared() ? "the __shared__ variable " + variable->name() : "shared memory");
  if (!found->holds(one.address)) return refuse("out of bounds", one, *found);
  found->filler = 0;  // as a new thread's storage starts
  static_shared_.emplace(found->first, found);
  return use_shared(*found);
}

block_memory::answer block_memory::use_shared(region& variable) {
  if (variable.is_shared()) used_shared_.insert(&variable);
  return {&variable, {}};
}

// It never replaces a region, since a shortcut may lead there.
block_memory::answer block_memory::keep(std::shared_ptr<region> found) {
  if (found->has_shadow()) found->copies.stamp_since(*found, floor_);
  const std::uintptr_t first = found->first;
  return {others_.emplace(first, std::move(found))->second.get(), {}};
}

}  // namespace gridstride::detail::checker
