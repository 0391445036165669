// Branches, a block's barriers, and the instructions that pause or stop a thread.
#include <gridstride/emulator/detail/this_thread.hpp>

#include "instructions.hpp"

namespace gridstride::detail::ptx {
namespace {

namespace this_thread = emulator::this_thread;

void branch(decoder& d) {
  d.take("uni");
  d.emit([target = d.label()](frame& r) { r.next_step = r[target]; });
}

/// A barrier's operands `a{, b}`.
struct named_barrier {
  static named_barrier take(decoder& d) {
    const slot index = d.source(u32);
    return {index, d.next_is_predicate() ? d.constant(0) : d.source_or(u32, 0)};
  }

  emulator::barrier_id id(const frame& r) const {
    if (r.word(index) > 15)
      this_thread::fail("a barrier's number must be from 0 to 15", cudaErrorIllegalInstruction);
    if (r.word(threads) % warpSize != 0)
      this_thread::fail("a barrier's thread count must be a multiple of 32",
                        cudaErrorIllegalInstruction);
    return {static_cast<int>(r.word(index)), static_cast<int>(r.word(threads))};
  }

  slot index;
  slot threads;
};

void reducing_barrier(decoder& d) {
  enum reduction { count, all, any };
  const int kind = d.take_one({"popc", "and", "or"});
  d.require(kind == count ? "u32" : "pred");
  const slot to = d.destination();
  const named_barrier barrier = named_barrier::take(d);
  const slot vote = d.source(pred);
  d.emit([=](frame& r) {
    // All agree if none dissents.
    const int votes =
        this_thread::barrier("bar.red", r.test(vote) != (kind == all), r.where, barrier.id(r));
    r.set(to, kind == count ? votes : static_cast<int>((votes == 0) == (kind == all)));
  });
}

void barrier(decoder& d) {
  if (d.take("warp")) {
    d.require("sync");
    d.emit([mask = d.source(u32)](frame& r) { this_thread::warp_barrier(r.word(mask), r.where); });
    return;
  }
  if (d.take("cluster")) d.reject();
  d.take("cta");
  d.take("aligned");
  if (d.take("red")) {
    reducing_barrier(d);
  } else if (d.take_one({"sync", "arrive"}) == 0) {
    d.emit([at = named_barrier::take(d)](frame& r) {
      this_thread::barrier("bar.sync", false, r.where, at.id(r));
    });
  } else {
    d.emit([at = named_barrier::take(d)](frame& r) { this_thread::arrive(at.id(r), r.where); });
  }
}

void sleep(decoder& d) {
  d.require("u32");
  d.source(u32);
  d.emit([](frame&) { this_thread::sleep(); });
}

void trap(decoder& d) {
  d.emit([](frame&) { this_thread::fail("the kernel executed a trap instruction"); });
}

void exit(decoder& d) {
  d.emit([](frame&) { this_thread::exit(); });
}

/// A launch here starts only once those that it depends on have ended.
void control_dependent_grids(decoder& d) { d.take_one({"launch_dependents", "wait"}); }

constexpr instruction control_table[] = {
    {"bra", branch},      {"bar", barrier},
    {"barrier", barrier}, {"nanosleep", sleep},
    {"exit", exit},       {"trap", trap},
    {"brkpt", trap},      {"griddepcontrol", control_dependent_grids},
};

}  // namespace

constinit const family control_instructions{control_table};

}  // namespace gridstride::detail::ptx
