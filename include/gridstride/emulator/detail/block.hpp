// Runs the threads of one block in turn, and decides when each may go on.
#pragma once

#include <gridstride/emulator/detail/block_barriers.hpp>
#include <gridstride/emulator/detail/block_model.hpp>
#include <gridstride/emulator/detail/cluster.hpp>
#include <gridstride/emulator/detail/launch_view.hpp>
#include <gridstride/emulator/detail/program_state.hpp>
#include <gridstride/emulator/detail/races.hpp>
#include <gridstride/emulator/detail/shared_window.hpp>
#include <gridstride/emulator/detail/warp_operations.hpp>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <string>
#include <utility>

namespace gridstride::detail::emulator {

/// Thrown to leave a kernel from any depth.
struct thread_exit {};

/// Its fibers are kept from one launch to the next.
class block {
 public:
  explicit block(std::size_t slot) : races_(slot) {}

  static block& current() {
    if (running_block == nullptr) {
      say("host code called a built-in that only a kernel may use");
      std::abort();
    }
    return *running_block;
  }

  /// Becomes the block that `blockIdx` and `blockDim` describe. The caller is unobserved, here and
  /// in `run` and `finish`, which follow.
  void start(launch_view& launch, cluster& group, int rank_in_cluster, void* dynamic_shared,
             std::size_t shared_bytes) {
    launch_ = &launch;
    cluster_ = &group;
    cluster_rank_ = rank_in_cluster;
    index_ = blockIdx;
    shared_.begin_block(dynamic_shared, shared_bytes);
    if (has_peers()) shared_.publish();
    threads_.start();
    barriers_.start(launch.barriers);
    warps_.start();
    idle_polls_ = 0;
    has_used_atomics_ = has_fenced_ = false;
    races_.begin_block(threads_.size(), launch.started,
                       [&](int rank) { return name_of(threads_[rank]); });
    if (is_checked()) {
      observer::begin_block(this, {blockIdx.x, blockIdx.y, blockIdx.z}, dynamic_shared,
                            shared_bytes);
    }
  }

  /// Runs the threads, once every block of the cluster has started.
  fault run(bool has_launch_failed) {
    if (has_launch_failed) fault_ = {cudaErrorLaunchFailure, ""};
    for (const block* const peer : cluster_->blocks) {
      if (is_checked() && peer != this && !fault_) observer::add_to_cluster(peer);
    }
    running_block = this;
    while (!fault_ && (threads_.any_ready() || wake_yielded() || await_other_blocks())) {
      choose_thread();
      races_.run_as(self_->rank,
                    [stack = self_->stack, &waiting = scheduler_] { stack->resume(waiting); });
      if (std::exchange(yields_, false)) yield_to_other_blocks();
    }
    running_block = nullptr;
    races_.end_block();
    if (is_checked()) observer::end_block();

    if (!fault_ && !has_exited()) fault_ = {cudaErrorLaunchFailure, describe_deadlock()};
    if (fault_) {
      threads_.abandon();
      races_.forget_threads();
    }
    return std::exchange(fault_, {});
  }

  /// Ends the block's life, once every block of the cluster has run.
  fault finish() {
    fault found;
    for (std::unique_ptr<block_model>& one : models_) {
      const std::string problem = one != nullptr ? one->cluster_exits() : "";
      if (!problem.empty()) found = {cudaErrorLaunchFailure, name() + ": " + problem};
      one.reset();
    }
    return found;
  }

  [[nodiscard]] bool has_exited() const { return threads_.live_count() == 0; }
  /// Whether it can go on only if another block wakes one of its threads.
  [[nodiscard]] bool is_stalled() const { return awaits_others_ && !threads_.any_ready(); }
  [[nodiscard]] std::string name() const { return "block " + to_string(index_); }

  std::string describe_deadlock() {
    std::string text = name() +
                       ": deadlock at a barrier or warp operation that not all of its threads "
                       "reach" +
                       threads_.describe();
    for (const std::unique_ptr<block_model>& one : models_) {
      if (one != nullptr) text += one->describe_waits();
    }
    return text;
  }

  /// Orders the caller after the blocks that have run here.
  void join() { races_.join(); }

  static std::string name_of(const gpu_thread& one) {
    return "block " + to_string(blockIdx) + ", thread " + to_string(one.index);
  }

  // The rest is called by GPU threads.

  [[nodiscard]] gpu_thread& self() const { return *self_; }
  [[nodiscard]] const launch_view& launch() const { return *launch_; }
  shared_window& shared() { return shared_; }
  [[nodiscard]] const cluster& its_cluster() const { return *cluster_; }
  [[nodiscard]] int cluster_rank() const { return cluster_rank_; }

  int barrier(const char* operation, bool predicate, site where, barrier_id id) {
    require_barrier(id);
    const unobserved inside;
    return synchronize_threads(operation, predicate, where, id);
  }

  /// As on a GPU, it does not wait for threads or blocks that have exited.
  void cluster_barrier(site where) {
    const unobserved inside;
    synchronize_blocks(cluster_->barrier, "cluster_sync", where, block_barriers::of_cluster);
  }

  void grid_barrier(site where) {
    if (launch_->workspace == nullptr) fail("grid_sync: the launch is not cooperative");
    const unobserved inside;
    synchronize_blocks(launch_->grid_barrier, "grid_sync", where, {});
  }

  void arrive(barrier_id id, site where) {
    require_barrier(id);
    const unobserved inside;
    // A warp arrives as one, so no lane gets a whole phase ahead of the others.
    synchronize_lanes("bar.arrive", ~0U, 0, where);
    barriers_.arrive(*self_, where, id);
  }

  const lane_values& warp_gather(const char* operation, unsigned mask, std::uint64_t value,
                                 site where) {
    require_lane(operation, mask);
    const unobserved inside;
    synchronize_lanes(operation, mask, value, where);
    return *self_->received;
  }

  void warp_barrier(unsigned mask, site where) {
    require_lane(warp_operations::syncwarp, mask);
    const unobserved inside;
    sync_point& point = warps_.order_of(*self_, mask).now();
    point.arrive();
    synchronize_lanes(warp_operations::syncwarp, mask, 0, where);
    point.leave();
  }

  unsigned active_mask(site where) {
    const unobserved inside;
    warps_.arrive_at_active_mask(*self_, where);
    suspend();
    return self_->mask;
  }

  /// Lets the other threads run after an operation that may be one turn of a spin loop. A block
  /// that only ever repeats such operations, on the same `address` and `operand`, is stuck.
  void poll(std::uint64_t address, std::uint64_t operand) {
    if (idle_polls_ > max_idle_polls) fail("spins on memory that no resident block changes");
    const unobserved inside;
    const std::array<std::uint64_t, 2> key{address, operand};
    idle_polls_ = std::exchange(self_->last_poll, key) == key ? idle_polls_ + 1 : 1;
    yields_ = idle_polls_ % polls_per_turn == 0;
    yield();
  }

  /// Blocks communicate through atomics, so a block yields to the others after its first one.
  void note_atomic(bool changed_memory) {
    const unobserved inside;
    if (changed_memory) idle_polls_ = 0;
    yields_ = !std::exchange(has_used_atomics_, true);
    if (!yields_ && !launch_->choice.is_seeded()) return;
    wake(*self_);
    suspend();
  }

  void note_fence() {
    const unobserved inside;
    has_fenced_ = true;
  }

  [[nodiscard]] bool has_fenced() const { return has_fenced_; }

  /// Ends the launch with an error. It takes over the memory of `reason`, since the frame that
  /// passed that is never unwound.
  [[noreturn]] void fail(std::string&& reason, cudaError_t code = cudaErrorLaunchFailure) {
    const unobserved inside;
    record_fault(std::move(reason), code);
    for (;;) suspend();
  }

  // These are for the models, which call them unobserved.

  template <class Model>
  Model& model() {
    std::unique_ptr<block_model>& held = models_[static_cast<std::size_t>(Model::place)];
    if (held == nullptr) held = std::make_unique<Model>();
    return static_cast<Model&>(*held);
  }

  /// Returns when some thread has passed the caller to `wake`.
  void wait(const char* operation, site where) {
    self_->wait_at(gpu_thread::status::at_barrier, operation, where);
    suspend();
  }

  void wake(gpu_thread& waiter) { threads_.wake(waiter); }

  /// Returns when no other thread of the block can run.
  void yield() {
    threads_.note_yielded(*self_);
    suspend();
  }

 private:
  static constexpr int max_idle_polls = 1 << 23;
  static constexpr int polls_per_turn = 1 << 10;

  /// What each fiber runs.
  static void thread_main() {
    block& owner = current();
    fiber& mine = *owner.self_->stack;
    mine.entered();
    for (;;) {
      owner.run_thread();
      owner.retire();
      owner.leave(mine);
    }
  }

  void run_thread() try {
    const kernel_call call = launch_->call;
    {
      const observed kernel_code;
      call.invoke(call.closure);
    }
    leave_kernel();
  } catch (const thread_exit&) {  // NOLINT(bugprone-empty-catch)
  } catch (const std::exception& thrown) {
    record_fault(thrown.what(), cudaErrorLaunchFailure);
  } catch (...) {
    record_fault("threw an exception", cudaErrorLaunchFailure);
  }

  void choose_thread() {
    self_ = &threads_.take(launch_->choice);
    threadIdx = self_->index;
    if (is_checked())
      observer::switch_to(self_->rank, self_->stack->lowest(), self_->stack->bytes());
  }

  /// Returns when the calling thread is next chosen.
  void suspend() { leave(*self_->stack); }

  /// Returns when a thread is next chosen to run on `mine`. If it can, it switches straight to the
  /// next thread. That one has mostly stopped in the same calls, so the CPU predicts its returns.
  void leave(fiber& mine) {
    if (fault_ || yields_ || !threads_.any_ready() || has_asan() || has_tsan())
      return mine.suspend();
    choose_thread();
    if (self_->stack != &mine) mine.pass_to(*self_->stack);
  }

  /// The last thread to leave ends the block, after all that the others did.
  void leave_kernel() {
    if (has_peers()) exits_.arrive();
    if (threads_.live_count() > 1) return;
    if (has_peers()) exits_.leave();
    if (has_peers() && is_checked()) observer::block_synchronized();
    for (const std::unique_ptr<block_model>& one : models_) {
      if (one != nullptr) one->block_exits();
    }
    --cluster_->barrier.expected;
    release_if_complete(cluster_->barrier);
  }

  [[nodiscard]] bool has_peers() const { return cluster_->blocks.size() > 1; }

  void retire() {
    threads_.retire(*self_);
    idle_polls_ = 0;
    warps_.note_exit(*self_);
    barriers_.note_exit();
  }

  void record_fault(std::string&& reason, cudaError_t code) {
    fault_ = {code, std::move(reason.insert(0, name_of(*self_) + ": "))};
  }

  void yield_to_other_blocks() {
    const launch_view::progress progress = launch_->let_others_run(idle_polls_ >= polls_per_turn);
    if (progress == launch_view::progress::some_finished) idle_polls_ = 0;
    if (progress == launch_view::progress::launch_failed) fault_ = {cudaErrorLaunchFailure, ""};
  }

  /// Returns whether another block has woken one of this one's threads.
  bool await_other_blocks() {
    if (has_exited()) return false;
    awaits_others_ = true;
    const launch_view::progress progress = launch_->await_others();
    awaits_others_ = false;
    if (progress == launch_view::progress::launch_failed) fault_ = {cudaErrorLaunchFailure, ""};
    return !fault_ && threads_.any_ready();
  }

  /// Once no other thread can run, wakes the threads that are polling or in `__activemask`.
  bool wake_yielded() {
    if (has_exited()) return false;
    threads_.wake_yielded();
    warps_.release_active_masks();
    return threads_.any_ready();
  }

  void require_lane(const char* operation, unsigned mask) {
    if ((mask & self_->lane_bit()) != 0) return;
    std::string reason = operation;
    fail(std::move(reason += ": the mask omits the caller"));
  }

  void require_barrier(barrier_id id) {
    if (id.index < 0 || id.index >= block_barriers::count || id.threads % warpSize != 0)
      fail("a block has barriers 0 to 15, and each counts a multiple of 32 threads");
  }

  int synchronize_threads(const char* operation, bool predicate, site where, barrier_id id) {
    sync_point& point = barriers_.arrive_and_wait(*self_, operation, predicate, where, id);
    suspend();
    point.leave();
    return self_->votes;
  }

  /// The block's first thread meets those of the others, between two of its own barriers `id`.
  void synchronize_blocks(multi_block_barrier& place, const char* operation, site where,
                          barrier_id id) {
    synchronize_threads(operation, false, where, id);
    if (self_->rank == threads_.live().first()) {
      handover& point = place.order[place.phase % 2];
      point.arrive();
      place.waiting.push_back({this, self_});
      self_->wait_at(gpu_thread::status::at_barrier, operation, where);
      release_if_complete(place);
      suspend();
      point.leave();
    }
    synchronize_threads(operation, false, where, id);
  }

  static void release_if_complete(multi_block_barrier& place) {
    if (place.waiting.size() < place.expected) return;
    for (const auto [owner, thread] : place.waiting) owner->wake(*thread);
    place.waiting.clear();
    ++place.phase;
  }

  void synchronize_lanes(const char* operation, unsigned mask, std::uint64_t value, site where) {
    warps_.arrive(*self_, operation, mask, value, where);
    suspend();
  }

  block_threads threads_{thread_main};
  block_barriers barriers_{threads_};
  warp_operations warps_{threads_};
  race_watch races_;
  context scheduler_;
  gpu_thread* self_ = nullptr;
  launch_view* launch_ = nullptr;
  cluster* cluster_ = nullptr;
  int cluster_rank_ = 0;
  uint3 index_{};
  shared_window shared_;
  std::array<std::unique_ptr<block_model>, static_cast<std::size_t>(block_model::kind::count)>
      models_;
  sync_point exits_;
  fault fault_;
  int idle_polls_ = 0;
  bool has_used_atomics_ = false;
  bool has_fenced_ = false;
  bool yields_ = false;
  bool awaits_others_ = false;
};

}  // namespace gridstride::detail::emulator
