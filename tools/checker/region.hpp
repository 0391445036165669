// A run of addresses of one kind, with its shadow.
#pragma once

#include <checker/access.hpp>
#include <checker/copy_log.hpp>

#include <algorithm>
#include <string>

namespace gridstride::detail::checker {

enum class space {
  device,
  managed,
  pinned,
  heap,       // a block of the host's that stands for Thrust's device memory
  variables,  // a page of the program's own
  static_shared,
  dynamic_shared,
  read_only,  // constants and code
  unchecked   // the emulator's state
};

/// The reads of a region, or its writes. Each word has the stamp of the last, and of an earlier one
/// that the last does not stand for.
///
/// The two lie in separate planes, and a plane whose newest stamp is too old to matter is not read.
/// So most accesses touch one plane of the four, and pages that none touches cost nothing.
struct history {
  struct plane {
    void store(std::size_t word, stamp made, stamp latest) {
      stamps[word] = made;
      newest = latest;
    }

    stamp* stamps = nullptr;
    stamp newest{};  // no stamp has a later time
  };

  plane last;
  plane other;
};

class region {
 public:
  region(space type, std::uintptr_t start, std::size_t size, std::string description = {});
  region(const region&) = delete;
  region& operator=(const region&) = delete;
  ~region() { drop_shadow(); }

  [[nodiscard]] std::uintptr_t end() const { return first + bytes; }
  [[nodiscard]] bool holds(std::uintptr_t address) const { return address - first < bytes; }
  [[nodiscard]] bool holds(std::uintptr_t address, std::size_t size) const {
    return holds(address) && size <= end() - address;
  }
  [[nodiscard]] bool is_shared() const {
    return kind == space::static_shared || kind == space::dynamic_shared;
  }
  /// Freed, read-only and unchecked memory have none.
  [[nodiscard]] bool has_shadow() const { return writes.last.stamps != nullptr; }
  void drop_shadow();

  /// The place in each plane of the region's `word`-th word. A thread of a grid-stride loop steps
  /// by a power of two. A spare cache line after each page of stamps keeps those steps from falling
  /// into one set of the cache.
  static std::size_t padded(std::size_t word) { return word + word / 512 * line_stamps; }

  /// The same for the word that holds `address`.
  [[nodiscard]] std::size_t word_at(std::uintptr_t address) const {
    return padded(address / word_bytes - first / word_bytes);
  }

  /// Calls `visit(word, address, mask of bytes)` for each word of [from, until) in the region.
  template <class Visit>
  void for_each_word(std::uintptr_t from, std::uintptr_t until, Visit visit) const {
    from = std::max(from, first);
    until = std::min(until, end());
    for (std::uintptr_t at = from - from % word_bytes; at < until; at += word_bytes)
      visit(word_at(at), std::max(at, from), bytes_within(at, from, until));
  }

  /// A quick test, which is true of any access that `looks_unwritten`.
  [[gnu::always_inline]] [[nodiscard]] bool starts_with_filler(std::uintptr_t address,
                                                               std::size_t size) const {
    const auto* const value = reinterpret_cast<const unsigned char*>(address);
    return value[0] == filler && (size == 1 || value[1] == filler);
  }
  /// Whether the words of [from, until) hold only `filler`.
  [[nodiscard]] bool looks_unwritten(std::uintptr_t from, std::uintptr_t until) const;

  /// As in "at offset 8 of 400 bytes from cudaMalloc", or "4 bytes past the end of ...".
  [[nodiscard]] std::string describe(std::uintptr_t address) const;

  space kind;
  std::uintptr_t first;
  std::size_t bytes;
  unsigned char filler = poison;  // what it holds where nothing has written
  instant allocated = 0;          // when its `cudaMallocAsync` ran, or zero
  bool is_on_device_heap = false;
  history writes;
  history reads;
  copy_log copies;
  std::string name;

 private:
  static constexpr std::size_t line_stamps = 8;

  [[nodiscard]] std::size_t plane_size() const;
  [[nodiscard]] std::size_t shadow_bytes() const { return 4 * plane_size() * sizeof(stamp); }
};

}  // namespace gridstride::detail::checker
