// Large copies between a device and pageable host memory. CUDA stages those through pinned memory
// with one thread, whose `memcpy` is several times slower than the PCIe link. Here several host
// threads share that work. Each has two pinned slots, and copies to or from one on the host while
// the other is being transferred.
#pragma once

#include <gridstride/runtime/detail/byte_copy.hpp>
#include <gridstride/runtime/detail/host_threads.hpp>
#include <gridstride/runtime/event.hpp>
#include <gridstride/runtime/pin.hpp>
#include <gridstride/runtime/stream.hpp>

#include <cstddef>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace gridstride::detail {

struct staging_tuning {
  // For a smaller copy, starting the threads costs more than they save.
  static constexpr std::size_t least_bytes = 32 << 20;
  // This many saturate a PCIe 5 link, and more only contend. Small copies use fewer.
  static constexpr int threads = 12;
  static constexpr std::size_t least_pieces_per_thread = 2;
  // Large enough to amortize a CUDA call, and small enough to stay in the CPU's cache.
  static constexpr std::size_t slot_bytes = 2 << 20;

  static constexpr std::size_t bytes = 2 * threads * slot_bytes;
  static_assert(least_bytes >= least_pieces_per_thread * slot_bytes);
};

/// A copy cut into pieces that each fit a slot: some whole rows, or part of one.
class copy_pieces {
 public:
  explicit copy_pieces(const byte_copy& copy)
      : whole_(copy.is_one_run() ? byte_copy{copy.to, copy.from, copy.bytes()} : copy),
        cols_(lesser(whole_.width, staging_tuning::slot_bytes)),
        rows_(staging_tuning::slot_bytes / cols_),
        per_row_(ceil_div(whole_.width, cols_)) {}

  [[nodiscard]] std::size_t count() const { return ceil_div(whole_.height, rows_) * per_row_; }

  byte_copy operator[](std::size_t i) const {
    return whole_.part(i / per_row_ * rows_, i % per_row_ * cols_, rows_, cols_);
  }

 private:
  byte_copy whole_;
  std::size_t cols_;
  std::size_t rows_;
  std::size_t per_row_;
};

/// Pinned memory through which one piece at a time passes.
class staging_slot {
 public:
  staging_slot(const char* call, std::byte* memory, const stream& transfers, bool uploads)
      : call_(call), memory_(memory), stream_(transfers), uploads_(uploads) {}

  void start(const byte_copy& piece) {
    finish();
    if (uploads_) copy_on_host(piece.packed_into(memory_));
    enqueue_copy(call_, uploads_ ? piece.unpacked_from(memory_) : piece.packed_into(memory_),
                 stream_);
    transferred_.record(stream_);
    piece_ = piece;
  }

  void finish() {
    if (piece_.bytes() == 0) return;
    transferred_.synchronize();
    if (!uploads_) copy_on_host(piece_.unpacked_from(memory_));
    piece_ = {};
  }

 private:
  const char* call_;
  std::byte* memory_;
  const stream& stream_;
  bool uploads_;
  event transferred_;
  byte_copy piece_{};
};

/// The program's one set of slots, made by the first copy that needs them.
class staging_area {
 public:
  static staging_area& instance() {
    static auto* const area = new staging_area;  // outlives every static buffer
    return *area;
  }

  /// Makes the whole copy. Returns false, with nothing done, if it is not between a device and
  /// pageable memory, or if staging is off, in use by another thread, or out of memory.
  bool try_copy(const char* call, const byte_copy& copy) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || !enabled_) return false;
    const cudaPointerAttributes to = pointer_attributes(call, copy.to);
    const cudaPointerAttributes from = pointer_attributes(call, copy.from);
    const bool uploads = to.type == cudaMemoryTypeDevice;
    if ((uploads ? from : to).type != cudaMemoryTypeUnregistered ||
        (uploads ? to : from).type != cudaMemoryTypeDevice || !prepare(call))
      return false;

    const int device = (uploads ? to : from).device;
    const device_scope owner(device);
    const stream transfers;
    try {
      copy_on_threads(call, copy_pieces(copy), device, transfers, uploads);
    } catch (...) {
      call_with_retry(
          [&] { return cudaStreamSynchronize(transfers); });  // the next copy needs the slots
      throw;
    }
    return true;
  }

  bool enable(bool on) {
    const std::lock_guard lock(mutex_);
    if (!on && memory_ != nullptr) {
      if (is_known_to_cuda("use_staging", memory_))
        check_in(cudaHostUnregister(memory_), "use_staging");
      std::free(std::exchange(memory_, nullptr));
    }
    return std::exchange(enabled_, on);
  }

 private:
  bool prepare(const char* call) try {
    if (memory_ == nullptr) {
      memory_ = static_cast<std::byte*>(
          std::aligned_alloc(staging_tuning::slot_bytes, staging_tuning::bytes));
    }
    return memory_ != nullptr && keep_pinned(call, memory_, staging_tuning::bytes) != nullptr;
  } catch (const cuda_error&) {
    return false;
  }

  void copy_on_threads(const char* call, const copy_pieces& pieces, int device,
                       const stream& transfers, bool uploads) const {
    std::size_t taken = 0;
    const auto most = static_cast<std::size_t>(lesser(staging_tuning::threads, processor_count()));
    const std::size_t threads =
        lesser(most, pieces.count() / staging_tuning::least_pieces_per_thread);
    run_on_host_threads(static_cast<int>(threads), [&](int thread) {
      constexpr std::size_t slot_bytes = staging_tuning::slot_bytes;
      check_in(cudaSetDevice(device), call);
      std::byte* const mine = memory_ + 2 * slot_bytes * static_cast<std::size_t>(thread);
      staging_slot slots[] = {{call, mine, transfers, uploads},
                              {call, mine + slot_bytes, transfers, uploads}};
      for (int turn = 0;; turn = 1 - turn) {
        const std::size_t i = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);
        if (i >= pieces.count()) break;
        slots[turn].start(pieces[i]);
      }
      for (staging_slot& slot : slots) slot.finish();
    });
  }

  std::mutex mutex_;
  std::byte* memory_ = nullptr;
  bool enabled_ = true;
};

}  // namespace gridstride::detail
