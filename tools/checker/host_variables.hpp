// The executable's global variables that the host has passed to a kernel by its own address.
//
// Here a `__device__` variable is an ordinary one, so a kernel may use any variable by name. But on
// a GPU, the address that host code takes is the host's, unless the variable is `__managed__`.
#pragma once

#include <checker/access.hpp>
#include <checker/loaded_files.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

namespace gridstride::detail::checker {

class host_variables {
 public:
  /// The host is launching a kernel with this pointer.
  void note_argument(std::uintptr_t address);
  /// CUDA has told the host the device's address of a variable.
  void note_device_address(std::uintptr_t address);
  /// The host or a copy reads memory in which a kernel may have left such addresses.
  static void note_addresses_in(std::uintptr_t first, std::size_t bytes);

  /// Whether `address` is in a variable that the host has passed by an address that a GPU cannot
  /// use.
  bool is_unreachable(std::uintptr_t address);
  /// As in "at offset 8 of the variable table".
  std::string describe(std::uintptr_t address);

 private:
  using by_address = std::map<std::uintptr_t, named_variable>;

  /// It reads the symbol table on first use.
  const by_address& all();
  /// Null if no variable of `among` holds `address`.
  static const by_address::value_type* holder(const by_address& among, std::uintptr_t address);
  [[nodiscard]] bool is_reachable(const by_address::value_type& variable) const;

  std::mutex mutex_;
  std::optional<by_address> all_;
  by_address passed_;
  std::set<std::uintptr_t> device_addresses_;
};

}  // namespace gridstride::detail::checker
