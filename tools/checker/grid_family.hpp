// What orders a grid that the host launched and its descendants with each other.
//
// The emulator runs them one at a time, each after its parent, so an instant tells which was
// running. On a GPU a child comes after only what its launching thread knew of, and after the
// siblings that its stream waits for, with all their descendants.
#pragma once

#include <checker/access.hpp>
#include <checker/causality.hpp>

#include <vector>

namespace gridstride::detail::checker {

class grid_family {
 public:
  /// A launch by the running grid. `known` is what came before it in that grid. If the launching
  /// thread `has_acquired` anything more, all that the grid had done by then counts. Returns a
  /// ticket for `expect`.
  std::size_t add_launch(std::uintptr_t stream, const fact& known, bool has_acquired);
  /// The running grid waits for an event, which may order any two of its children.
  void note_event() { grids_.back().has_events = true; }
  /// The next grid to begin is that of this launch.
  void expect(std::size_t ticket) { next_ = launches_[ticket]; }
  /// Returns an instant before which all in the family comes before the new grid.
  instant begin_grid(instant start);

  [[nodiscard]] bool is_child_running() const { return grids_.size() > 1; }

  void note_fence();
  /// The running grid has read, atomically, what an atomic wrote at `time`.
  void read_flag(instant time);

  /// Whether an earlier grid of the family was running at `time`.
  [[nodiscard]] bool holds(instant time) const {
    return time >= grids_.front().start && time < grids_.back().start;
  }
  /// Whether an access of such a grid, by its block `block`, comes before the running one.
  [[nodiscard]] bool precedes(std::uint32_t block, stamp made) const;

 private:
  struct launch {
    std::size_t parent;
    std::uintptr_t stream;
    fact known;
    bool has_acquired;
  };

  struct grid {
    launch origin;
    instant start;
    instant floor;
    bool has_fenced = false;
    bool has_events = false;
  };

  [[nodiscard]] std::size_t grid_at(instant time) const;
  [[nodiscard]] bool waits_for(const launch& later, const launch& earlier) const;

  std::vector<grid> grids_;  // in the order in which they began
  std::vector<launch> launches_;
  launch next_{};
  instant flagged_ = 0;  // a flag may have shown any later grid all that was before this
};

}  // namespace gridstride::detail::checker
