#include <checker/grid_family.hpp>

#include <algorithm>

namespace gridstride::detail::checker {
namespace {

using observer::fire_and_forget_stream;
using observer::tail_launch_stream;

bool includes(const fact& known, std::uint32_t block, stamp made) {
  if (block != known.block) return false;
  if (made.time() < known.block_time) return true;
  const bool is_own = (known.lanes >> made.lane() & 1U) != 0;
  return made.warp() == known.warp && made.time() < (is_own ? known.time : known.warp_time);
}

}  // namespace

std::size_t grid_family::add_launch(std::uintptr_t stream, const fact& known, bool has_acquired) {
  // The lower handles are the null, legacy and per-thread streams. All count as the block's.
  if (stream < tail_launch_stream) stream = 0;
  launches_.push_back({grids_.size() - 1, stream, known, has_acquired});
  return launches_.size() - 1;
}

instant grid_family::begin_grid(instant start) {
  grid made{next_, start, start};
  if (!grids_.empty()) {
    const grid& parent = grids_[next_.parent];
    if (next_.stream != tail_launch_stream || parent.floor < parent.start)
      made.floor = parent.floor;
  }
  grids_.push_back(made);
  return made.floor;
}

void grid_family::note_fence() { grids_.back().has_fenced = true; }

void grid_family::read_flag(instant time) {
  const std::size_t writer = grid_at(time);
  if (grids_[writer].has_fenced) flagged_ = std::max(flagged_, grids_[writer + 1].start);
}

bool grid_family::precedes(std::uint32_t block, stamp made) const {
  if (made.time() < flagged_) return true;

  // Climb from both grids to their last common ancestor. A parent begins before its children.
  const launch* to_running = nullptr;
  const launch* to_earlier = nullptr;
  for (std::size_t running = grids_.size() - 1, earlier = grid_at(made.time());
       running != earlier;) {
    if (running > earlier) running = (to_running = &grids_[running].origin)->parent;
    else earlier = (to_earlier = &grids_[earlier].origin)->parent;
  }
  if (to_running->stream == tail_launch_stream) return true;
  if (to_earlier != nullptr) return waits_for(*to_running, *to_earlier);
  return to_running->has_acquired ? made.time() < to_running->known.time
                                  : includes(to_running->known, block, made);
}

std::size_t grid_family::grid_at(instant time) const {
  const auto next = std::ranges::upper_bound(grids_, time, {}, &grid::start);
  return static_cast<std::size_t>(next - grids_.begin()) - 1;
}

bool grid_family::waits_for(const launch& later, const launch& earlier) const {
  if (later.stream == fire_and_forget_stream) return false;
  if (grids_[later.parent].has_events) return true;
  return later.stream == earlier.stream &&
         (later.stream != 0 || later.known.block == earlier.known.block);
}

}  // namespace gridstride::detail::checker
