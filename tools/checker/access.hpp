// The vocabulary of the checker: an access, and the stamp that it leaves in shadow memory.
#pragma once

#include <gridstride/emulator/detail/observer.hpp>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail::checker {

namespace observer = emulator::observer;
using emulator::scope;
using observer::actor;
using observer::extent;
using observer::queue;

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned max_warps = 32;

/// What the emulator fills new device memory and dynamic shared memory with.
inline constexpr unsigned char poison = 0xdb;

/// `malloc` keeps these before each block.
inline constexpr std::size_t heap_header_bytes = 8;

/// There is one clock, since only one GPU thread or copy runs at a time. It ticks when the running
/// block or operation changes, and at each barrier or fence. Zero means never.
using instant = std::uint32_t;

/// The threads with which an access is atomic. A volatile one is, as in PTX, with all of them.
enum class atomicity : std::uint8_t { none, block, device };

inline std::uintptr_t address_of(const volatile void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

struct access {
  std::uintptr_t address;
  std::size_t bytes;
  const void* code;  // the return address of the hook
  bool reads;
  bool writes;
  atomicity atomic = atomicity::none;
  bool compares = false;  // and swaps
};

/// An instant in the form of a stamp's time, so that one instruction compares the two.
class mark {
 public:
  mark(instant time = 0) : bits_(std::uint64_t{time} << 32) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] instant time() const { return static_cast<instant>(bits_ >> 32); }

 private:
  friend class stamp;
  std::uint64_t bits_;
};

/// An access to one 4-byte word. Its time says which operation and block made it. A stamp of zeros
/// is no access.
class stamp {
 public:
  stamp() = default;
  stamp(instant time, std::uint16_t site, unsigned rank, unsigned bytes, atomicity atomic)
      : bits_(std::uint64_t{time} << 32 | unsigned{site} << 16 | rank << 6 |
              static_cast<unsigned>(atomic) << 4 | bytes) {}

  [[nodiscard]] instant time() const { return static_cast<instant>(bits_ >> 32); }
  [[nodiscard]] std::uint16_t site() const { return static_cast<std::uint16_t>(bits_ >> 16); }
  [[nodiscard]] unsigned rank() const { return bits_ >> 6 & 1023U; }
  [[nodiscard]] unsigned warp() const { return rank() / warp_size; }
  [[nodiscard]] unsigned lane() const { return rank() % warp_size; }
  [[nodiscard]] atomicity atomic() const { return static_cast<atomicity>(bits_ >> 4 & 3U); }
  /// A mask of the word's four.
  [[nodiscard]] unsigned bytes() const { return bits_ & 15U; }

  [[nodiscard]] bool is_before(mark point) const { return bits_ < point.bits_; }
  /// How far apart two threads are. It is zero for one thread, and under `warp_size` in one warp.
  [[nodiscard]] unsigned distance(stamp other) const { return (bits_ ^ other.bits_) >> 6 & 1023U; }
  [[nodiscard]] bool same_but_for_bytes(stamp other) const { return (bits_ ^ other.bits_) < 16; }
  /// And the same atomicity.
  [[nodiscard]] bool same_thread_and_bytes(stamp other) const {
    return static_cast<std::uint16_t>(bits_ ^ other.bits_) == 0;
  }
  void add_bytes(unsigned more) { bits_ |= more; }
  void remove_bytes(unsigned some) { bits_ &= ~std::uint64_t{some}; }
  /// Joins two stamps that set different fields.
  [[nodiscard]] stamp operator|(stamp other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  std::uint64_t bits_;
};

inline constexpr std::size_t word_bytes = 4;
static_assert(sizeof(stamp) == 2 * word_bytes);

/// Which bytes of the word at `word` lie in [first, end).
inline unsigned bytes_within(std::uintptr_t word, std::uintptr_t first, std::uintptr_t end) {
  const unsigned from_first = word < first ? 15U << (first - word) : 15U;
  const unsigned until_end = end - word < word_bytes ? (1U << (end - word)) - 1 : 15U;
  return from_first & until_end;
}

}  // namespace gridstride::detail::checker
