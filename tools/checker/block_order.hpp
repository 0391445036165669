// What orders the accesses of one block's threads with each other, and with those of other blocks.
//
// A barrier of the block or of a whole warp is only an instant: all before it precedes all after.
// Everything else is `knowledge`. A fence takes a snapshot of what its thread knows, a later atomic
// write publishes that, and an atomic read acquires it.
#pragma once

#include <checker/causality.hpp>

#include <array>
#include <utility>

namespace gridstride::detail::checker {

class block_order {
 public:
  explicit block_order(causality& graph) : graph_(graph) {}

  /// `block` is its linear index in the grid.
  void begin(std::uint32_t block);

  void synchronize_block();
  void synchronize_threads(const std::uint32_t* arrived, const std::uint32_t* waiting);
  void synchronize_lanes(unsigned warp, std::uint32_t lanes);
  void fence(unsigned rank, scope reach);
  void acquire(unsigned rank, std::uintptr_t address, scope reach);
  void release(unsigned rank, std::uintptr_t address, scope reach);
  /// A release that needs no fence, and publishes to every block: an arrival at an mbarrier, or at
  /// the barrier of a cluster or a grid.
  void hand_over(unsigned rank, std::uintptr_t point);

  /// When the block last passed a barrier, or else began.
  [[nodiscard]] instant epoch() const { return epoch_; }
  /// When all the lanes of a warp last passed `__syncwarp`, in this block or an earlier one.
  [[nodiscard]] instant warp_epoch(unsigned warp) const { return warp_epochs_[warp]; }

  /// The accesses that barriers and program order put before what these lanes do next.
  [[nodiscard]] fact past_of(unsigned warp, std::uint32_t lanes) const;
  /// Whether a thread knows of more than that. If not, it knows nothing of any other block.
  [[nodiscard]] bool has_acquired(unsigned rank) const {
    return common_.acquired != 0 || own_[rank].acquired != 0;
  }
  /// Whether an access that `block` made comes before what thread `rank` does now.
  bool precedes(std::uint32_t block, stamp made, unsigned rank);

 private:
  /// Threads that synchronize pool their views. So one thread's atomic publishes what another had
  /// fenced before a barrier, as is usual in CUDA.
  struct view {
    knowledge acquired = 0;
    knowledge fenced_for_block = 0;
    knowledge fenced_for_device = 0;
    std::pair<knowledge, knowledge> last_read = {};  // by an atomic, for the block and the device
  };

  view join(const view& a, const view& b);
  view pool(unsigned warp, std::uint32_t lanes);
  void share(unsigned warp, std::uint32_t lanes, const view& pooled);
  knowledge snapshot(unsigned warp, std::uint32_t lanes, knowledge acquired);
  view& own_view(unsigned rank);

  causality& graph_;
  std::uint32_t block_ = 0;
  instant epoch_ = 0;
  std::array<instant, max_warps> warp_epochs_{};
  view common_;
  // What each thread has added since the epoch, and which threads have added anything.
  std::array<view, max_warps * warp_size> own_{};
  std::array<std::uint32_t, max_warps> lanes_with_own_{};
  causality::search common_search_;
  causality::search own_search_;
};

}  // namespace gridstride::detail::checker
