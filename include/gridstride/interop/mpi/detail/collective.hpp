// One call that all ranks make: how they agree on its shapes, and how they then exchange its data.
#pragma once

#include <gridstride/core/number.hpp>
#include <gridstride/interop/mpi/communicator.hpp>
#include <gridstride/runtime/detail/profiler.hpp>
#include <gridstride/runtime/device_buffer.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

namespace gridstride::detail {

/// Which rank holds which rows.
class partition {
 public:
  void append(const char* call, index_t rows) {
    require(rows <= max_index - total(), call, "the pieces overflow 64 bits");
    starts_.push_back(total() + rows);
  }

  [[nodiscard]] index_t total() const { return starts_.back(); }

  mpi::piece operator[](int rank) const {
    const auto start = starts_.begin() + rank;
    return {start[0], start[1] - start[0]};
  }

  [[nodiscard]] int owner(index_t row) const {
    return static_cast<int>(std::upper_bound(starts_.begin(), starts_.end(), row) -
                            starts_.begin() - 1);
  }

 private:
  std::vector<index_t> starts_{0};
};

template <class T>
std::string type_name() {
  const char* const kind = std::is_integral_v<T> ? "integers"
                           : real_number<T>      ? "floats"
                           : complex_number<T>   ? "complex numbers"
                                                 : "elements";
  return message(sizeof(T), "-byte ", kind);
}

class collective {
 public:
  collective(const char* call, const mpi::communicator& comm, const exec& on)
      : call_(call), state_(comm.state()), on_(on), range_(call) {}

  [[nodiscard]] int rank() const { return state_.ranks.rank(); }
  [[nodiscard]] int size() const { return state_.ranks.size(); }

  /// How many rows this rank has of an operand, and of a second if there is one.
  struct holding {
    index_t rows;
    index_t other_rows = 0;
  };

  /// Runs this rank's own `checks`, and learns how the two operands are split.
  /// Throws on every rank if the checks throw on any, or the ranks' `terms` differ.
  std::array<partition, 2> agree(const std::string& terms, holding held,
                                 const std::function<void()>& checks) const {
    struct claim {
      char text[144];
      holding held;
    };
    const std::vector<claim> claims = state_.ranks.together(call_, [&] {
      const int current = current_device();
      require(current == state_.device, call_, "device ", current,
              " is current, and the communicator has device ", state_.device);
      require_not_capturing(call_, on_);
      checks();
      claim mine{{}, held};
      std::snprintf(mine.text, sizeof mine.text, "%s of %s", call_, terms.c_str());
      return mine;
    });

    std::array<partition, 2> splits;
    for (const claim& theirs : claims) {
      require(std::string(theirs.text) == claims[0].text, call_, "the ranks disagree: rank 0 has ",
              claims[0].text, "; rank ", &theirs - claims.data(), " has ", theirs.text);
      splits[0].append(call_, theirs.held.rows);
      splits[1].append(call_, theirs.held.other_rows);
    }
    return splits;
  }

  /// Gathers what `step()` returns. Throws on every rank if it throws on any.
  template <class Step>
  auto gather(Step step) const {
    return state_.ranks.together(call_, step);
  }

  template <class T>
  [[nodiscard]] device_buffer<T> scratch(index_t size) const {
    return {size, uninitialized, exec(on_.stream(), on_.resource())};
  }

  /// Moves `parcels` after the work enqueued so far, and at the same time as the work that
  /// `meanwhile()` enqueues. What is enqueued later follows both.
  template <class Work>
  void exchange(const traffic& parcels, Work meanwhile) const {
    if (parcels.sends.empty() && parcels.receives.empty()) return meanwhile();
    side_lane& side = *state_.side;  // NOLINT(bugprone-unchecked-optional-access)
    side.forked.record(on_);
    side.transfers.wait(side.forked);
    const auto carry = [&] {
      state_.bulk->carry(call_, parcels, side.transfers);
      side.joined.record(side.transfers);
    };

    // Whichever keeps the host must come second. Peers get their parcels even if the work fails.
    const bool waits = state_.bulk->waits();
    std::exception_ptr thrown;
    if (!waits) carry();
    try {
      meanwhile();
    } catch (...) {
      thrown = std::current_exception();
    }
    if (waits) carry();
    check_in(cudaStreamWaitEvent(on_.stream(), side.joined, 0), call_);
    if (thrown) std::rethrow_exception(thrown);
  }

 private:
  const char* call_;
  rank_state& state_;
  const exec& on_;
  profiled_call range_;
};

}  // namespace gridstride::detail
