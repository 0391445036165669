#include <checker/block_order.hpp>
#include <checker/timeline.hpp>

#include <bit>
#include <utility>

namespace gridstride::detail::checker {
namespace {

template <class Visit>
void for_each_rank(unsigned warp, std::uint32_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1)
    visit(warp * warp_size + static_cast<unsigned>(std::countr_zero(lanes)));
}

}  // namespace

void block_order::begin(std::uint32_t block) {
  block_ = block;
  epoch_ = now;
  common_ = {};
  for (unsigned warp = 0; warp < max_warps; ++warp) {
    for_each_rank(warp, std::exchange(lanes_with_own_[warp], 0),
                  [&](unsigned rank) { own_[rank] = {}; });
  }
  common_search_.reset();
  own_search_.reset();
}

void block_order::synchronize_block() {
  epoch_ = tick();
  for (unsigned warp = 0; warp < max_warps; ++warp) {
    for_each_rank(warp, std::exchange(lanes_with_own_[warp], 0),
                  [&](unsigned rank) { common_ = join(common_, std::exchange(own_[rank], {})); });
  }
}

void block_order::synchronize_threads(const std::uint32_t* arrived, const std::uint32_t* waiting) {
  tick();
  view pooled;
  for (unsigned warp = 0; warp < max_warps; ++warp) {
    if (arrived[warp] == 0) continue;
    pooled = join(pooled, pool(warp, arrived[warp]));
    pooled.acquired = snapshot(warp, ~0U, pooled.acquired);  // such a barrier counts whole warps
  }
  for (unsigned warp = 0; warp < max_warps; ++warp) share(warp, waiting[warp], pooled);
}

void block_order::synchronize_lanes(unsigned warp, std::uint32_t lanes) {
  tick();
  const bool is_whole_warp = lanes == ~0U;
  if (is_whole_warp) warp_epochs_[warp] = now;
  if (is_whole_warp && lanes_with_own_[warp] == 0) return;
  view pooled = pool(warp, lanes);
  if (!is_whole_warp) pooled.acquired = snapshot(warp, lanes, pooled.acquired);
  share(warp, lanes, pooled);
}

void block_order::fence(unsigned rank, scope reach) {
  tick();
  view& mine = own_view(rank);
  mine.fenced_for_block = snapshot(rank / warp_size, 1U << rank % warp_size,
                                   graph_.join(common_.acquired, mine.acquired));
  if (reach == scope::device) mine.fenced_for_device = mine.fenced_for_block;
}

void block_order::acquire(unsigned rank, std::uintptr_t address, scope reach) {
  if (!graph_.has_publications()) return;
  view& mine = own_view(rank);
  const knowledge of_block = graph_.published(address, block_);
  const knowledge of_device =
      reach == scope::device ? graph_.published(address, causality::any_block) : 0;
  // Each location's knowledge only grows, so the same node again is nothing new.
  if (std::pair(of_block, of_device) == mine.last_read) return;
  mine.last_read = {of_block, of_device};
  mine.acquired = graph_.join(mine.acquired, graph_.join(of_block, of_device));
}

void block_order::release(unsigned rank, std::uintptr_t address, scope reach) {
  const view& mine = own_[rank];
  graph_.publish(address, block_, graph_.join(common_.fenced_for_block, mine.fenced_for_block));
  if (reach == scope::block) return;
  graph_.publish(address, causality::any_block,
                 graph_.join(common_.fenced_for_device, mine.fenced_for_device));
}

void block_order::hand_over(unsigned rank, std::uintptr_t point) {
  tick();
  graph_.publish(point, causality::any_block,
                 snapshot(rank / warp_size, 1U << rank % warp_size,
                          graph_.join(common_.acquired, own_[rank].acquired)));
}

fact block_order::past_of(unsigned warp, std::uint32_t lanes) const {
  return {block_, epoch_, warp, warp_epochs_[warp], lanes, now};
}

bool block_order::precedes(std::uint32_t block, stamp made, unsigned rank) {
  if (block == block_) {
    if (made.time() < epoch_ || made.rank() == rank) return true;
    if (made.warp() == rank / warp_size && made.time() < warp_epochs_[made.warp()]) return true;
  }
  return common_search_.includes(graph_, common_.acquired, block, made) ||
         own_search_.includes(graph_, own_[rank].acquired, block, made);
}

block_order::view block_order::join(const view& a, const view& b) {
  return {graph_.join(a.acquired, b.acquired), graph_.join(a.fenced_for_block, b.fenced_for_block),
          graph_.join(a.fenced_for_device, b.fenced_for_device)};
}

block_order::view block_order::pool(unsigned warp, std::uint32_t lanes) {
  view pooled;
  for_each_rank(warp, lanes & lanes_with_own_[warp],
                [&](unsigned rank) { pooled = join(pooled, own_[rank]); });
  return pooled;
}

void block_order::share(unsigned warp, std::uint32_t lanes, const view& pooled) {
  for_each_rank(warp, lanes, [&](unsigned rank) { own_view(rank) = pooled; });
}

knowledge block_order::snapshot(unsigned warp, std::uint32_t lanes, knowledge acquired) {
  return graph_.add(past_of(warp, lanes), acquired);
}

block_order::view& block_order::own_view(unsigned rank) {
  lanes_with_own_[rank / warp_size] |= 1U << rank % warp_size;
  return own_[rank];
}

}  // namespace gridstride::detail::checker
