// What the running GPU thread can tell from a stamp alone. That settles nearly every access, so the
// hooks inline it, and it uses nothing of the standard library, which may be instrumented.
#pragma once

#include <checker/region.hpp>

namespace gridstride::detail::checker {

/// The running thread's view of shared memory, or of the rest.
struct horizon {
  /// Whether no stamp of a plane can matter.
  [[gnu::always_inline]] [[nodiscard]] bool is_past(const history::plane& plane) const {
    return plane.newest.is_before(floor);
  }

  /// Whether `past` plainly cannot race with `mine`.
  [[gnu::always_inline]] [[nodiscard]] bool clears(stamp past, stamp mine) const {
    if (past.is_before(floor) || (past.bytes() & mine.bytes()) == 0) return true;
    if (past.is_before(turn_start)) return false;
    return past.distance(mine) == 0 || past.is_before(epoch) ||
           (past.distance(mine) < warp_size && past.is_before(warp_epoch));
  }

  [[gnu::always_inline]] [[nodiscard]] bool clears(const history& past, std::size_t word,
                                                   stamp mine) const {
    if (is_past(past.last)) return true;
    return clears(past.last.stamps[word], mine) &&
           (is_past(past.other) || clears(past.other.stamps[word], mine));
  }

  /// Stamps a word. Of the two stamps on record, it keeps the one with which a later access is more
  /// likely to race.
  [[gnu::always_inline]] void remember(history& past, std::size_t word, stamp mine) const {
    const stamp last = past.last.stamps[word];
    past.last.store(word, mine, mine);
    if (last.is_before(floor)) return;
    if (last.is_before(turn_start)) return past.other.store(word, last, mine);
    if (mine.same_but_for_bytes(last)) return past.last.stamps[word].add_bytes(last.bytes());
    if (mine.same_thread_and_bytes(last)) return;
    if (is_past(past.other) || outranks(last, past.other.stamps[word], mine))
      past.other.store(word, last, mine);
  }

  mark birth;       // a write before it did not initialize the memory
  mark floor;       // all before it is ordered
  mark turn_start;  // all since is this block's
  mark epoch;       // the block's last barrier
  mark warp_epoch;  // the warp's

 private:
  /// For a `last` of this turn.
  [[gnu::always_inline]] [[nodiscard]] bool outranks(stamp last, stamp other, stamp mine) const {
    if (other.is_before(floor)) return true;
    if (other.is_before(turn_start)) return false;  // most likely another block's
    if (other.is_before(epoch)) return true;
    return !last.is_before(epoch) && last.distance(mine) >= other.distance(mine);
  }
};

}  // namespace gridstride::detail::checker
