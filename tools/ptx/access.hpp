// What the instructions that reach memory share: addresses, and atomic access. The interpreter is
// built without sanitizers, so this is also where a program's sanitizer is told of each access.
#pragma once

#include <gridstride/emulator/detail/device_types.hpp>
#include <gridstride/emulator/detail/observer.hpp>

#include "decoder.hpp"

#include <cstddef>
#include <cstdint>

namespace gridstride::detail::ptx {

inline constexpr std::size_t most_access_bytes = 32;

/// Takes the state space, if one is given. Every other than the shared one uses plain pointers.
bool take_shared_space(decoder& d);
/// Takes the modifiers that only advise a cache, and the operand of `.L2::cache_hint`. That is the
/// last, so this goes after the others.
void take_cache_hints(decoder& d);

/// A plain access. It always calls the C library's `memcpy`, which the sanitizers intercept.
void checked_copy(void* to, const void* from, std::size_t bytes);

/// An operand in brackets.
struct location {
  static location take(decoder& d, bool is_shared) { return {d.memory_operand(), is_shared}; }

  std::byte* pointer(const frame& r) const;
  /// Faults unless it is a multiple of `bytes`.
  std::byte* aligned_pointer(const frame& r, std::size_t bytes) const;

  address at;
  bool is_shared;
};

/// An access's semantics and scope, such as `.release.gpu`.
struct ordering {
  static ordering take(decoder& d);

  bool is_strong;  // whether any semantics but `.weak` were given
  bool releases;
  emulator::scope reach;
};

/// One indivisible access, to the `bytes` at `address`. It is made of loads and stores of words of
/// 1 to 8 bytes, between which no other thread runs.
class atomic_access {
 public:
  atomic_access(std::byte* address, std::size_t bytes, ordering order);

  /// Every load acquires, since a fence may follow it.
  std::uint64_t load(std::size_t offset, std::size_t bytes) const;
  void store(std::size_t offset, std::size_t bytes, std::uint64_t value);

  /// Replaces a word by `function` of it, and returns the old one.
  template <class Function>
  std::uint64_t update(std::size_t offset, std::size_t bytes, Function function,
                       emulator::observer::operation what = emulator::observer::operation::update) {
    tell_checker(offset, bytes, what);
    for (;;) {
      const std::uint64_t old = read(offset, bytes);
      if (replace(offset, bytes, old, function(old))) return old;
    }
  }

  /// Ends the access. If it changed nothing, the other threads run.
  void finish(std::uint64_t operand) const;

 private:
  [[nodiscard]] std::uint64_t read(std::size_t offset, std::size_t bytes) const;
  /// Stores `desired` if the word is still `expected`, which only the host can have changed.
  bool replace(std::size_t offset, std::size_t bytes, std::uint64_t expected,
               std::uint64_t desired);
  void release(std::size_t offset) const;
  void tell_checker(std::size_t offset, std::size_t bytes,
                    emulator::observer::operation what) const;

  std::byte* address_;
  emulator::scope reach_;
  bool releases_;
  bool changed_memory_ = false;
};

}  // namespace gridstride::detail::ptx
