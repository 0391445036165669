// The ranks that share some work, each with a GPU.
#pragma once

#include <gridstride/interop/mpi/detail/rank_state.hpp>
#include <gridstride/interop/mpi/group.hpp>

#include <cstddef>
#include <memory>
#include <optional>

namespace gridstride::mpi {

/// Written with designated initialisers: `{.cuda_aware = true}`.
struct options {
  /// By default, the rank's place on its node, modulo the number of devices.
  std::optional<int> device = std::nullopt;
  /// Whether MPI takes device pointers. By default Open MPI is asked, and any other is not trusted.
  std::optional<bool> cuda_aware = std::nullopt;
  /// The pinned memory through which data passes otherwise.
  detail::any_index staging_bytes = 16 << 20;
};

/// The elements from `first` that one rank holds.
struct piece {
  index_t first;
  index_t size;
  bool operator==(const piece&) const = default;
};

/// Every rank makes one, and then makes the same calls on it in the same order, from one host
/// thread at a time. It can be moved, after which the source may only be destroyed or assigned to.
class communicator {
 public:
  /// Duplicates `comm`, which stays the caller's, and makes this rank's device current. Throws
  /// `argument_error` if MPI is not running or an option cannot work, and `cuda_error` if a rank
  /// has no such device.
  explicit communicator(MPI_Comm comm, const options& chosen = {})
      : state_(std::make_unique<detail::rank_state>(name, comm)) {
    using detail::staged_transport;
    const int place = detail::local_rank(name, get());
    struct capabilities {
      bool is_cuda_aware;
      std::size_t slot_bytes;
    };

    // Sender and receiver must split a transfer into the same messages, so all ranks use the
    // smallest slot size, and device pointers only if every rank can.
    capabilities common{true, detail::max_message_bytes};
    for (const capabilities& each : state_->ranks.gather_or_throw(name, [&] {
           detail::require(chosen.staging_bytes >= index_t{staged_transport::slot_count}, name,
                           chosen.staging_bytes.value, " staging bytes are too few");
           int count = 0;
           detail::check_in(cudaGetDeviceCount(&count), name);
           take_device(chosen.device.value_or(place % count));
           return capabilities{
               chosen.cuda_aware.value_or(detail::mpi_takes_device_pointers()),
               detail::bytes_of<char>(chosen.staging_bytes) / staged_transport::slot_count};
         })) {
      common = {common.is_cuda_aware && each.is_cuda_aware,
                detail::lesser(common.slot_bytes, each.slot_bytes)};
    }

    state_->is_cuda_aware = common.is_cuda_aware;
    state_->ranks.gather_or_throw(name, [&] {
      if (common.is_cuda_aware)
        state_->bulk = std::make_unique<detail::cuda_aware_transport>(state_->ranks);
      else state_->bulk = std::make_unique<staged_transport>(state_->ranks, common.slot_bytes);
      return true;
    });
  }

  [[nodiscard]] int rank() const noexcept { return state_->ranks.rank(); }
  [[nodiscard]] int size() const noexcept { return state_->ranks.size(); }
  [[nodiscard]] int device() const noexcept { return state_->device; }
  [[nodiscard]] MPI_Comm get() const noexcept { return state_->ranks.get(); }

  /// Whether device pointers go straight to MPI.
  [[nodiscard]] bool is_cuda_aware() const noexcept { return state_->is_cuda_aware; }

  /// This rank's part of `n` things that are shared evenly. The algorithms take any other split
  /// too.
  [[nodiscard]] piece piece_of(detail::any_index n) const {
    const index_t each = detail::checked_size<char>("mpi::piece_of", n) / size();
    const index_t extra = n % size();
    return {each * rank() + detail::lesser(extra, rank()), each + (rank() < extra ? 1 : 0)};
  }

  /// Waits for this communicator's transfers, and then for the stream of `on`. Every rank calls it.
  /// If a transfer has failed on any rank this throws on all of them, where a plain wait for the
  /// stream could hang.
  void synchronize(const exec& on = {}) const {
    constexpr const char* call = "mpi::communicator::synchronize";
    state_->bulk->wait(call);
    state_->ranks.gather_or_throw(call, [&] {
      detail::require_not_capturing(call, on);
      detail::check_in(cudaStreamSynchronize(on.stream()), call);
      return true;
    });
  }

 protected:
  /// For another transport: the ranks and devices of `like`, with no transport yet.
  communicator(const char* call, const communicator& like)
      : state_(std::make_unique<detail::rank_state>(call, like.get())) {
    state_->ranks.gather_or_throw(call, [&] {
      take_device(like.device());
      return true;
    });
  }

  [[nodiscard]] detail::rank_state& state() const { return *state_; }

 private:
  friend class detail::collective;
  static constexpr const char* name = "mpi::communicator";

  void take_device(int ordinal) const {
    detail::check_in(cudaSetDevice(ordinal), name, " on device ", ordinal);
    state_->device = ordinal;
    state_->side.emplace();
  }

  std::unique_ptr<detail::rank_state> state_;
};

}  // namespace gridstride::mpi
