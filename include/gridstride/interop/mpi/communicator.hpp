// The ranks that share some work, each with a GPU.
#pragma once

#include <gridstride/interop/mpi/detail/transport.hpp>
#include <gridstride/interop/mpi/group.hpp>
#include <gridstride/runtime/event.hpp>
#include <gridstride/runtime/stream.hpp>

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <optional>

namespace gridstride {
namespace detail {

class collective;

inline bool mpi_takes_device_pointers() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

/// A rank's place on its node. The launcher's word comes first, since it counts the whole job, so
/// that communicators of parts of that do not all start from the first GPU.
inline int place_on_node(const char* call, MPI_Comm comm) {
  const int in_comm = rank_group(call, comm, rank_group::extent::this_node).rank();
  for (const char* const name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}) {
    if (const char* const given = std::getenv(name)) return std::atoi(given);
  }
  return in_comm;
}

/// A stream for transfers that run beside kernels. NCCL's are kernels too, and must not queue
/// behind a whole grid.
struct side_lane {
  stream transfers{urgent{}};
  event forked;
  event joined;
};

/// What a communicator owns. It stays in one place, since its parts refer to each other.
struct rank_state {
  rank_state(const char* call, MPI_Comm of) : ranks(call, of) {}

  rank_group ranks;
  int device = 0;
  bool is_cuda_aware = false;
  std::optional<side_lane> side;
  std::unique_ptr<carrier> bulk;
};

}  // namespace detail

namespace mpi {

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
    using detail::staged_carrier;
    const int place = detail::place_on_node(name, get());
    struct means {
      bool is_cuda_aware;
      std::size_t slot_bytes;
    };

    // Both ends of a message must cut it alike, so the ranks settle on what they all can do.
    means common{true, detail::max_message_bytes};
    for (const means& each : state_->ranks.together(name, [&] {
           detail::require(chosen.staging_bytes >= index_t{staged_carrier::slot_count}, name,
                           chosen.staging_bytes.value, " staging bytes are too few");
           int count = 0;
           detail::check_in(cudaGetDeviceCount(&count), name);
           take_device(chosen.device.value_or(place % count));
           return means{chosen.cuda_aware.value_or(detail::mpi_takes_device_pointers()),
                        detail::bytes_of<char>(chosen.staging_bytes) / staged_carrier::slot_count};
         })) {
      common = {common.is_cuda_aware && each.is_cuda_aware,
                detail::lesser(common.slot_bytes, each.slot_bytes)};
    }

    state_->is_cuda_aware = common.is_cuda_aware;
    state_->ranks.together(name, [&] {
      if (common.is_cuda_aware)
        state_->bulk = std::make_unique<detail::direct_carrier>(state_->ranks);
      else state_->bulk = std::make_unique<staged_carrier>(state_->ranks, common.slot_bytes);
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

 protected:
  /// For another transport: the ranks and devices of `like`, with no carrier yet.
  communicator(const char* call, const communicator& like)
      : state_(std::make_unique<detail::rank_state>(call, like.get())) {
    state_->ranks.together(call, [&] {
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

}  // namespace mpi
}  // namespace gridstride
