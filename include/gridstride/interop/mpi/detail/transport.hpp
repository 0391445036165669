// How device memory gets from rank to rank. The algorithms know only `transport`.
#pragma once

#include <gridstride/interop/mpi/detail/rank_group.hpp>
#include <gridstride/runtime/detail/byte_copy.hpp>
#include <gridstride/runtime/pinned_buffer.hpp>

#include <cstddef>
#include <vector>

namespace gridstride::detail {

/// Device bytes on their way to or from `peer`.
template <class Byte>
struct transfer {
  int peer = MPI_PROC_NULL;
  Byte* data = nullptr;
  std::size_t bytes = 0;
};

/// What a rank sends and receives at one time. Between two ranks, and from one to itself, the
/// transfers pair up in order and have the same sizes.
struct transfer_list {
  template <class T>
  void send(int peer, span<T> elements) {
    if (elements.empty()) return;
    sends.push_back(
        {peer, reinterpret_cast<const std::byte*>(elements.data()), bytes_of<T>(elements.size())});
  }

  template <class T>
  void receive(int peer, span<T> elements) {
    if (elements.empty()) return;
    receives.push_back(
        {peer, reinterpret_cast<std::byte*>(elements.data()), bytes_of<T>(elements.size())});
  }

  std::vector<transfer<const std::byte>> sends;
  std::vector<transfer<std::byte>> receives;
};

class transport {
 public:
  transport() = default;
  transport(const transport&) = delete;
  transport& operator=(const transport&) = delete;
  virtual ~transport() = default;

  /// Moves the transfers after the work that is on `stream`, and before any that follows.
  virtual void run(const char* call, const transfer_list& transfers, cudaStream_t stream) = 0;

  /// Whether `run` returns only when they have arrived.
  [[nodiscard]] virtual bool blocks_host() const = 0;

  // A transport that does not block the host can fail after `run` has returned. Every rank calls
  // these together, and if the transport has failed on any rank they throw on all.

  virtual void check_health(const char* /*call*/) {}

  /// Waits for the transfers so far. Waiting for their stream instead would hang if one had failed.
  virtual void wait(const char* /*call*/) {}
};

/// Sends by MPI, in messages of at most `most_bytes`, while the host waits.
class mpi_transport : public transport {
 public:
  [[nodiscard]] bool blocks_host() const final { return true; }

  void run(const char* call, const transfer_list& transfers, cudaStream_t stream) final {
    const int me = ranks_.rank();
    for (const auto& [out, in] : pair_up(transfers, me, me, ~std::size_t{0}))
      enqueue_copy(call, {in.data, out.data, out.bytes}, stream);

    // Each rank sends to the one `shift` above it while it receives from the one as far below. All
    // take these steps in the same order, so they cannot deadlock.
    std::vector<step> steps;
    for (int shift = 1, count = ranks_.size(); shift < count; ++shift) {
      for (const step& next :
           pair_up(transfers, (me + shift) % count, (me + count - shift) % count, most_bytes_))
        steps.push_back(next);
    }
    if (!steps.empty()) run_steps(call, steps, stream);
  }

 protected:
  /// A message each way; either may be missing.
  struct step {
    transfer<const std::byte> out;
    transfer<std::byte> in;
  };

  mpi_transport(const rank_group& ranks, std::size_t most_bytes)
      : ranks_(ranks), most_bytes_(most_bytes) {}

  virtual void run_steps(const char* call, const std::vector<step>& steps, cudaStream_t stream) = 0;

  void send_and_receive(const char* call, const step& both) const {
    check_mpi(MPI_Sendrecv(both.out.data, static_cast<int>(both.out.bytes), MPI_BYTE, both.out.peer,
                           0, both.in.data, static_cast<int>(both.in.bytes), MPI_BYTE, both.in.peer,
                           0, ranks_.get(), MPI_STATUS_IGNORE),
              call);
  }

 private:
  static std::vector<step> pair_up(const transfer_list& transfers, int to, int from,
                                   std::size_t most) {
    std::vector<step> steps;
    const auto split_into_messages = [&](const auto& list, int peer, auto side) {
      std::size_t turn = 0;
      for (const auto& whole : list) {
        for (std::size_t done = 0, part = 0; whole.peer == peer && done < whole.bytes;
             done += part) {
          part = lesser(whole.bytes - done, most);
          if (turn == steps.size()) steps.emplace_back();
          steps[turn++].*side = {peer, whole.data + done, part};
        }
      }
    };
    split_into_messages(transfers.sends, to, &step::out);
    split_into_messages(transfers.receives, from, &step::in);
    return steps;
  }

  const rank_group& ranks_;
  std::size_t most_bytes_;
};

/// MPI counts in `int`.
inline constexpr std::size_t max_message_bytes = 1 << 30;

/// Hands device pointers straight to a CUDA-aware MPI.
class cuda_aware_transport final : public mpi_transport {
 public:
  explicit cuda_aware_transport(const rank_group& ranks)
      : mpi_transport(ranks, max_message_bytes) {}

 private:
  void run_steps(const char* call, const std::vector<step>& steps, cudaStream_t stream) override {
    check_in(cudaStreamSynchronize(stream), call);
    for (const step& next : steps) send_and_receive(call, next);
  }
};

/// Stages messages through pinned memory, for an MPI that is not CUDA-aware. It double-buffers:
/// while MPI sends and receives one pair of slots, the GPU copies to and from the other pair.
class staged_transport final : public mpi_transport {
 public:
  static constexpr std::size_t slot_count = 4;

  staged_transport(const rank_group& ranks, std::size_t slot_bytes)
      : mpi_transport(ranks, slot_bytes),
        slots_(ranks.size() > 1 ? slot_count * slot_bytes : 0, uninitialized) {}

 private:
  void run_steps(const char* call, const std::vector<step>& steps, cudaStream_t stream) override {
    const auto slot = [&](std::size_t i) {
      return slots_.data() + i % slot_count * (slots_.size_bytes() / slot_count);
    };
    const auto fill = [&](std::size_t i) {
      enqueue_copy(call, {slot(2 * i), steps[i].out.data, steps[i].out.bytes}, stream);
    };
    const auto drain = [&](std::size_t i) {
      enqueue_copy(call, {steps[i].in.data, slot(2 * i + 1), steps[i].in.bytes}, stream);
    };

    fill(0);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      check_in(cudaStreamSynchronize(stream), call);
      if (i > 0) drain(i - 1);
      if (i + 1 < steps.size()) fill(i + 1);
      step on_host = steps[i];
      on_host.out.data = slot(2 * i);
      on_host.in.data = slot(2 * i + 1);
      send_and_receive(call, on_host);
    }
    drain(steps.size() - 1);
    check_in(cudaStreamSynchronize(stream), call);  // the next call may use another stream
  }

  pinned_buffer<std::byte> slots_;
};

}  // namespace gridstride::detail
