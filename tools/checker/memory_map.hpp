// The memory that kernels, copies and the host can all name: allocations and global variables.
#pragma once

#include <checker/region.hpp>

#include <map>
#include <memory>
#include <mutex>

namespace gridstride::detail::checker {

/// A set of addresses, with a bit for each 256 bytes, so that most of the host's accesses need no
/// lock and no search. It uses the compiler's built-ins, since a hook must call no instrumented
/// template.
class address_filter {
 public:
  /// False only if `address` is not in the set.
  [[gnu::always_inline]] [[nodiscard]] bool may_hold(std::uintptr_t address) const {
    const std::uint64_t* const bits =
        __atomic_load_n(tables_ + table_of(address), __ATOMIC_ACQUIRE);
    return bits != nullptr &&
           (__atomic_load_n(bits + word_of(address), __ATOMIC_RELAXED) & bit_of(address)) != 0;
  }

  void insert(std::uintptr_t first, std::uintptr_t end);
  void erase(std::uintptr_t first, std::uintptr_t end);

 private:
  static constexpr std::size_t granule = 256;
  static constexpr std::size_t table_span = std::size_t{1} << 30;
  static constexpr std::size_t table_count = (std::size_t{1} << 48) / table_span;

  static std::size_t table_of(std::uintptr_t address) { return address / table_span % table_count; }
  static std::size_t word_of(std::uintptr_t address) { return address % table_span / granule / 64; }
  static std::uint64_t bit_of(std::uintptr_t address) {
    return std::uint64_t{1} << address / granule % 64;
  }

  std::uint64_t* tables_[table_count] = {};
};

/// Every region of the `memory_map`.
[[gnu::visibility("hidden")]] inline constinit address_filter mapped_addresses;
/// Those that the host may not use even when it has waited: device memory, and freed memory.
[[gnu::visibility("hidden")]] inline constinit address_filter forbidden_addresses;

class memory_map {
 public:
  void add_allocation(space kind, std::uintptr_t first, std::size_t bytes, const char* origin);
  /// Returns false if it overlaps another region.
  bool add_if_vacant(const std::shared_ptr<region>& one);
  /// Variables are known a page at a time. Returns the page that holds `first`.
  std::shared_ptr<region> add_variables(std::uintptr_t first, std::size_t bytes);
  void mark_freed(std::uintptr_t first);
  void remove(std::uintptr_t first);

  /// The region that holds `address`, if any. It has no shadow if it has been freed.
  std::shared_ptr<region> find(std::uintptr_t address);
  /// The allocation that `address` is just outside, in bytes that cannot be the program's.
  std::shared_ptr<region> find_overrun(std::uintptr_t address);

 private:
  std::mutex mutex_;
  std::map<std::uintptr_t, std::shared_ptr<region>> regions_;
};

}  // namespace gridstride::detail::checker
