// What a block knows of the launch that it belongs to.
#pragma once

#include <gridstride/emulator/detail/block_barriers.hpp>
#include <gridstride/emulator/detail/cluster.hpp>
#include <gridstride/emulator/detail/races.hpp>
#include <gridstride/emulator/detail/schedule_cursor.hpp>

#include <string>

namespace gridstride::detail::emulator {

/// A kernel bound to its arguments.
struct kernel_call {
  void (*invoke)(const void* closure);
  const void* closure;
};

/// Why a launch ended early.
struct fault {
  explicit operator bool() const { return code != cudaSuccess; }

  cudaError_t code = cudaSuccess;
  std::string reason;
};

class launch_view {
 public:
  enum class progress { none, some_finished, launch_failed };

  /// Returns when it is the calling block's turn again.
  virtual progress let_others_run(bool is_spinning) = 0;
  /// The same for a block whose threads all wait: it returns when another block has woken one, or
  /// at once if none can.
  virtual progress await_others() = 0;

  kernel_call call{};
  barrier_rule barriers{};
  void* workspace = nullptr;  // of a cooperative launch
  multi_block_barrier grid_barrier;
  schedule_cursor choice;
  sync_point started;

 protected:
  ~launch_view() = default;
};

}  // namespace gridstride::detail::emulator
