// Asynchronous copies, and the barriers in shared memory that can wait for them.
#include <gridstride/emulator/detail/this_thread.hpp>

#include "access.hpp"
#include "instructions.hpp"

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gridstride::detail::ptx {
namespace {

namespace this_thread = emulator::this_thread;

/// The state in an mbarrier's 64 bits, which PTX keeps opaque. An arrival's token is the state that
/// it found.
///
/// PTX allows counts of 20 bits. Before sm_90, which added the transaction count, cuda_awbarrier.h
/// uses 29. So there are two layouts, and one bit says which is in use.
struct mbarrier {
  static constexpr int narrow_bits = 20;
  static constexpr int wide_bits = 31;
  static constexpr std::uint64_t transaction_mask = low_bits(62 - 2 * narrow_bits);

  static mbarrier unpack(std::uint64_t word) {
    const bool is_wide = (word >> 62 & 1) != 0;
    const int bits = is_wide ? wide_bits : narrow_bits;
    return {.expected = word & low_bits(bits),
            .pending = word >> bits & low_bits(bits),
            .transactions = is_wide ? 0 : word >> 2 * bits & transaction_mask,
            .parity = word >> 63 != 0};
  }

  std::uint64_t pack() const {
    const bool is_wide = (expected | pending) >> narrow_bits != 0;
    const int bits = is_wide ? wide_bits : narrow_bits;
    if ((expected | pending) >> wide_bits != 0 || (is_wide && transactions != 0))
      this_thread::fail("an mbarrier's count is out of range");
    return expected | pending << bits | transactions << 2 * bits | std::uint64_t{is_wide} << 62 |
           std::uint64_t{parity} << 63;
  }

  /// The count is negative while bytes have arrived that are not yet expected.
  void add_transactions(std::uint64_t bytes) {
    transactions = (transactions + bytes) & transaction_mask;
  }

  void arrive(std::uint64_t count) {
    if (count > pending) this_thread::fail("more threads arrived at an mbarrier than it expects");
    pending -= count;
    complete_if_done();
  }

  void complete_if_done() {
    if (pending != 0 || transactions != 0) return;
    parity = !parity;
    pending = expected;
  }

  std::uint64_t expected;
  std::uint64_t pending;
  std::uint64_t transactions = 0;
  bool parity = false;  // of the current phase
};

/// The operand that names an mbarrier, with the modifiers of an access to it.
struct mbarrier_operand {
  static mbarrier_operand take(decoder& d) {
    d.require("b64");
    ordering order = ordering::take(d);
    order.releases = order.releases || !order.is_strong;  // the default
    order.reach = emulator::scope::block;
    const bool is_shared = take_shared_space(d);
    return {location::take(d, is_shared), order};
  }

  atomic_access begin(const frame& r) const { return {at.aligned_pointer(r, 8), 8, order}; }

  /// Applies `change(mbarrier&)`, and returns the state before it.
  template <class Change>
  std::uint64_t update(const frame& r, Change change) const {
    atomic_access access = begin(r);
    const std::uint64_t before = access.update(0, 8, [&](std::uint64_t bits) {
      mbarrier state = mbarrier::unpack(bits);
      change(state);
      return state.pack();
    });
    access.finish(0);
    return before;
  }

  location at;
  ordering order;
};

void initialize(decoder& d) {
  const mbarrier_operand barrier = mbarrier_operand::take(d);
  d.emit([barrier, count = d.source(u32)](frame& r) {
    const std::uint64_t threads = r.word(count);
    if (threads == 0) this_thread::fail("an mbarrier must expect at least one arrival");
    const std::uint64_t fresh = mbarrier{.expected = threads, .pending = threads}.pack();
    checked_copy(barrier.at.aligned_pointer(r, 8), &fresh, 8);
  });
}

template <bool Drops>
void arrive(decoder& d) {
  const bool expects_bytes = d.take("expect_tx");
  const bool may_complete = !d.take("noComplete");
  const slot token = d.destination();
  const mbarrier_operand barrier = mbarrier_operand::take(d);
  const slot count = d.source_or(u32, 1);
  d.emit([=](frame& r) {
    r[token] = barrier.update(r, [&](mbarrier& state) {
      const std::uint64_t arrivals = expects_bytes ? 1 : r.word(count);
      if (expects_bytes) state.add_transactions(r.word(count));
      if (Drops) state.expected -= arrivals;
      if (!may_complete && arrivals == state.pending && state.transactions == 0)
        this_thread::fail("an arrival with .noComplete completed an mbarrier's phase");
      state.arrive(arrivals);
    });
  });
}

template <bool Completes>
void count_transactions(decoder& d) {
  const mbarrier_operand barrier = mbarrier_operand::take(d);
  d.emit([barrier, count = d.source(u32)](frame& r) {
    barrier.update(r, [&](mbarrier& state) {
      state.add_transactions(Completes ? 0 - r[count] : r[count]);
      if (Completes) state.complete_if_done();
    });
  });
}

void test_phase(decoder& d) {
  const bool by_parity = d.take("parity");
  const slot is_over = d.destination();
  const mbarrier_operand barrier = mbarrier_operand::take(d);
  const slot awaited = d.source(u64);
  d.source_or(u32, 0);  // how long `try_wait` may suspend the thread
  d.emit([=](frame& r) {
    const bool parity = by_parity ? r.test(awaited) : mbarrier::unpack(r[awaited]).parity;
    const atomic_access access = barrier.begin(r);
    r.set(is_over, mbarrier::unpack(access.load(0, 8)).parity != parity);
    access.finish(parity ? 1 : 0);
  });
}

void pending_count(decoder& d) {
  d.require("b64");
  d.compute(
      [](wide token) -> wide {
        return mbarrier::unpack(static_cast<std::uint64_t>(token)).pending;
      },
      u64);
}

void mbarrier_instruction(decoder& d) {
  static constexpr struct {
    std::string_view name;
    void (*define)(decoder&);
  } operations[] = {
      {"init", initialize},
      {"inval", [](decoder& invalidation) { mbarrier_operand::take(invalidation); }},
      {"arrive", arrive<false>},
      {"arrive_drop", arrive<true>},
      {"expect_tx", count_transactions<false>},
      {"complete_tx", count_transactions<true>},
      {"test_wait", test_phase},
      {"try_wait", test_phase},
      {"pending_count", pending_count},
  };
  d.take_row(operations).define(d);
}

void finish_all_copies() {
  this_thread::commit_copies();
  this_thread::wait_copies(0);
}

/// The copies land now, and so the arrival that follows them is made now. Without `.noinc`, that
/// arrival is an extra one, and the barrier is left as it was.
void arrive_after_copies(decoder& d) {
  d.require("arrive");
  const bool counts = d.take("noinc");
  d.emit([counts, barrier = mbarrier_operand::take(d)](frame& r) {
    finish_all_copies();
    barrier.update(r, [&](mbarrier& state) {
      if (counts) state.arrive(1);
    });
  });
}

void start_copy(decoder& d) {
  d.take_one({"ca", "cg"});
  d.take_one({"shared", "shared::cta"});
  d.require("global");
  const location to = location::take(d, true);
  const location from = location::take(d, false);
  const slot size = d.source(u32);
  // Then how many bytes to read, or whether to read none. A cache policy may stand there instead.
  const bool can_skip = d.next_is_predicate();
  const bool has_policy = d.take("L2::cache_hint");
  slot limit = size;
  if (d.operands_left() > (has_policy ? 1 : 0)) limit = d.source(can_skip ? pred : u32);
  if (has_policy) d.source_or(u64, 0);
  take_cache_hints(d);
  d.emit([=](frame& r) {
    const std::size_t bytes = r.word(size);
    const std::size_t read = can_skip ? (r.test(limit) ? 0 : bytes) : r.word(limit);
    if ((bytes != 4 && bytes != 8 && bytes != 16) || read > bytes)
      this_thread::fail("cp.async must write 4, 8 or 16 bytes, and read no more than that");
    this_thread::start_copy(to.pointer(r), from.pointer(r), bytes, read);
  });
}

void copy_instruction(decoder& d) {
  if (!d.take("async") || d.take("bulk")) d.reject();
  if (d.take("commit_group")) {
    d.emit([](frame&) { this_thread::commit_copies(); });
  } else if (d.take("wait_group")) {
    d.emit([pending = d.source(u32)](frame& r) {
      this_thread::wait_copies(static_cast<int>(r.word(pending)));
    });
  } else if (d.take("wait_all")) {
    d.emit([](frame&) { finish_all_copies(); });
  } else if (d.take("mbarrier")) {
    arrive_after_copies(d);
  } else {
    start_copy(d);
  }
}

constexpr instruction async_table[] = {{"cp", copy_instruction},
                                       {"mbarrier", mbarrier_instruction}};

}  // namespace

constinit const family async_instructions{async_table};

}  // namespace gridstride::detail::ptx
