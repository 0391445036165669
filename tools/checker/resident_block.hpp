// Checks each access of a running block against the shadow, and stamps it there.
#pragma once

#include <checker/block_memory.hpp>
#include <checker/block_order.hpp>
#include <checker/horizon.hpp>
#include <checker/open_verdicts.hpp>
#include <checker/profile.hpp>
#include <checker/timeline.hpp>

#include <vector>

namespace gridstride::detail::checker {

/// What the blocks of the running launch share.
struct running_grid {
  void begin(extent grid_shape, extent block_shape);
  [[nodiscard]] std::uint32_t linear_index(extent block) const {
    return block.x + blocks.x * (block.y + blocks.y * block.z);
  }

  timeline::running_work* work = nullptr;
  extent blocks{};
  extent threads{};
  emulator::observer::poll_function poll = nullptr;
  instant start = 0;
  instant floor = 0;  // all that was before this instant comes before the launch
  causality graph;
  resident_block* running = nullptr;
  int resident = 0;
};

/// Follows the blocks that take turns in one of the emulator's slots.
class resident_block {
 public:
  explicit resident_block(running_grid& grid) : grid_(grid), order_(grid.graph) {}

  void begin(extent index, std::uintptr_t dynamic_shared, std::size_t bytes);
  void add_to_cluster(resident_block& peer);
  void end();
  void switch_to(unsigned rank);

  void synchronize_block();
  void synchronize_threads(const std::uint32_t* arrived, const std::uint32_t* waiting);
  void synchronize_lanes(unsigned warp, std::uint32_t lanes);

  // The rest are what the running thread does.

  /// An instruction nearly always goes to the same region as it did last time.
  struct alignas(64) shortcut {
    const void* code = nullptr;
    std::uintptr_t first = 0;
    std::size_t bytes = 0;
    region* memory = nullptr;  // null if it is not checked
    const horizon* times = nullptr;
    stamp site{};           // with no other field set
    bool is_quick = false;  // the region starts on a word, and nothing is profiled

    [[gnu::always_inline]] [[nodiscard]] bool leads_to(const void* from, std::uintptr_t address,
                                                       std::size_t size) const {
      return code == from && address - first < bytes && size <= bytes - (address - first);
    }
  };

  /// The two halves of a `memcpy` have one return address, and go to different regions.
  [[gnu::always_inline]] shortcut& shortcut_for(const void* code, bool writes) {
    return shortcuts_[(address_of(code) + (writes ? 1 : 0)) % shortcut_count];
  }

  /// Checks and stamps an access that is not atomic, if that takes no search. Unless it returns
  /// true, `check` must follow. The hooks may be on.
  [[gnu::always_inline]] bool check_quickly(const shortcut& known, std::uintptr_t address,
                                            std::size_t bytes, bool writes) const {
    const bool is_narrow = bytes < word_bytes;
    const std::size_t in_word = address % word_bytes;
    if (is_narrow ? in_word + bytes > word_bytes : (address | bytes) % word_bytes != 0)
      return false;

    region& memory = *known.memory;
    if (!known.is_quick || !memory.has_shadow()) return false;
    const horizon& times = *known.times;
    stamp mine = running_ | known.site;
    mine.add_bytes(is_narrow ? ((1U << bytes) - 1) << in_word : 15U);
    const std::size_t first = (address - known.first) / word_bytes;
    if (!writes && memory.starts_with_filler(address, bytes) &&
        memory.writes.last.stamps[region::padded(first)].is_before(times.birth))
      return false;
    for (std::size_t i = 0; i * word_bytes < bytes; ++i) {
      const std::size_t word = region::padded(first + i);
      if (!times.clears(memory.writes, word, mine)) return false;
      if (writes && !times.clears(memory.reads, word, mine)) return false;
      times.remember(writes ? memory.writes : memory.reads, word, mine);
    }
    return true;
  }

  void check(const access& one);
  /// Also passes knowledge through the address.
  void check_atomic(const access& one, bool acquires);
  /// Checks `one` as the last write of a block on the device's heap.
  void check_free(const access& one);
  /// Does nothing unless blocks of the device's heap have left their quarantine since the last
  /// call.
  void forget_released_memory();
  /// Goes before a `volatile` read or one of the compiler's atomics, which the emulator cannot see.
  void yield_if_spinning(const access& one);
  void fence(scope reach);
  /// Returns a ticket for `grid_family::expect`.
  std::size_t launch_child(std::uintptr_t stream);
  void release(std::uintptr_t point);
  void acquire(std::uintptr_t point) { order_.acquire(rank_, point, scope::device); }
  void allow_unwritten_shared() { in_shared_.birth = 0; }
  void interpret(const void* code) { statements_[rank_] = code; }
  /// The code to blame for an access that the PTX interpreter may have made.
  [[nodiscard]] const void* origin(const void* code) const {
    return statements_[rank_] != nullptr ? statements_[rank_] : code;
  }
  [[noreturn]] void fail_access(const std::string& problem, const access& one) const;

 private:
  static constexpr std::size_t shortcut_count = 2048;
  static constexpr int reads_before_yield = 64;

  [[nodiscard]] const horizon& horizon_of(const region& memory) const {
    return memory.is_shared() ? in_shared_ : in_global_;
  }
  void update_horizons();
  void update_running() { running_ = {now, 0, rank_, 0, atomicity::none}; }
  void take_turn();
  void forget_shortcuts();
  void find_shortcut(const access& one, shortcut& known);
  void check_words(region& memory, std::uint16_t site, const access& one);
  /// The linear index of the block that left a stamp during this launch.
  [[nodiscard]] std::uint32_t block_of(const region& memory, stamp made) const;
  void note_atomic(const region& memory, const access& one);
  void learn_from_flag(const region& memory, const access& one);
  bool follows_atomic_writes(const region& memory, std::size_t word, stamp mine, bool writes);
  bool check_past(const region& memory, std::uintptr_t address, stamp earlier, bool was_write,
                  stamp mine, const access& one);
  void check_initialized(const region& memory, const access& one) const;
  void settle_verdicts();
  [[noreturn]] void fail_race(const region& memory, std::uintptr_t word, stamp earlier,
                              bool was_write, stamp mine, const access& one) const;

  running_grid& grid_;
  instant grid_start_ = 0;  // of the last launch that had a block here
  std::uint64_t heap_generation_ = 0;
  extent index_{};
  instant start_ = 0;
  instant turn_start_ = 0;
  horizon in_global_{};
  horizon in_shared_{};
  unsigned rank_ = 0;
  stamp running_{};            // the time and that rank
  int atomic_reads_ = 0;       // since the running thread's turn began
  std::uintptr_t polled_ = 0;  // the address on which a thread last seemed to spin
  block_order order_;
  block_memory memory_;
  block_profile profile_;
  shortcut shortcuts_[shortcut_count];
  // What each one replaced. A function that is not inlined often alternates between two regions.
  shortcut replaced_[shortcut_count];
  std::vector<std::size_t> shortcuts_in_use_;
  std::uintptr_t dynamic_shared_ = 0;
  const void* statements_[max_warps * warp_size]{};  // of inline PTX
  open_verdicts verdicts_;
};

}  // namespace gridstride::detail::checker
