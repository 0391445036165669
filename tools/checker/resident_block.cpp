#include <checker/device_heap.hpp>
#include <checker/host_checks.hpp>
#include <checker/host_thread.hpp>
#include <checker/report.hpp>
#include <checker/resident_block.hpp>
#include <checker/settings.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

namespace gridstride::detail::checker {

void running_grid::begin(extent grid_shape, extent block_shape) {
  work = &the<timeline>().current();
  blocks = grid_shape;
  threads = block_shape;
  start = tick();
  floor = work->grids.begin_grid(start);
  if (work->from.floor < work->what->first) floor = work->from.floor;
  graph.clear();
}

void resident_block::begin(extent index, std::uintptr_t dynamic_shared, std::size_t bytes) {
  if (std::exchange(grid_start_, grid_.start) != grid_.start) {
    forget_shortcuts();
    std::ranges::fill(statements_, nullptr);
    memory_.begin_grid(grid_.floor, grid_.work->what->stream.device);
  }
  if (std::exchange(dynamic_shared_, dynamic_shared) != dynamic_shared) forget_shortcuts();
  if (grid_.running != nullptr) grid_.running->settle_verdicts();
  index_ = index;
  polled_ = 0;
  take_turn();
  in_shared_.birth = start_ = now;
  in_global_.birth = 1;
  ++grid_.resident;
  memory_.begin_block(dynamic_shared, bytes);
  order_.begin(grid_.linear_index(index));
  update_horizons();
  profile_.begin();
}

void resident_block::add_to_cluster(resident_block& peer) {
  memory_.add_peer(peer.memory_);
  update_horizons();
  forget_shortcuts();  // its dynamic shared memory may have moved
}

void resident_block::end() {
  settle_verdicts();
  memory_.end_block();
  profile_.flush();
  if (--grid_.resident == 0 && !grid_.graph.has_publications()) grid_.graph.clear();
}

void resident_block::take_turn() {
  grid_.running = this;
  turn_start_ = tick();
  grid_.work->what->turns.push_back({turn_start_, index_, grid_.threads, grid_.linear_index(index_),
                                     grid_.work->grids.is_child_running()});
}

void resident_block::switch_to(unsigned rank) {
  if (!grid_.running->verdicts_.empty()) grid_.running->settle_verdicts();
  if (grid_.running != this) {
    take_turn();
    update_horizons();
  }
  forget_released_memory();
  rank_ = rank;
  atomic_reads_ = 0;
  update_running();
  in_global_.warp_epoch = in_shared_.warp_epoch = order_.warp_epoch(rank / warp_size);
}

// Outside a cluster no other block can reach shared memory, so there every stamp since the start is
// this block's. In a cluster, no block runs before all have started.
void resident_block::update_horizons() {
  in_global_.floor = grid_.floor;
  in_global_.turn_start = turn_start_;
  in_shared_.floor = memory_.has_peers() ? start_ : order_.epoch();
  in_shared_.turn_start = memory_.has_peers() ? turn_start_ : start_;
  in_global_.epoch = in_shared_.epoch = order_.epoch();
}

void resident_block::synchronize_block() {
  order_.synchronize_block();
  update_horizons();
  update_running();
  profile_.flush();
}

void resident_block::synchronize_threads(const std::uint32_t* arrived,
                                         const std::uint32_t* waiting) {
  order_.synchronize_threads(arrived, waiting);
  update_running();  // `bar.arrive` goes straight on
}

void resident_block::synchronize_lanes(unsigned warp, std::uint32_t lanes) {
  order_.synchronize_lanes(warp, lanes);
  if (lanes == ~0U) profile_.flush(warp);
}

void resident_block::fence(scope reach) {
  order_.fence(rank_, reach);
  update_running();
  if (reach != scope::device) return;
  the<timeline>().note_fence();
  grid_.work->grids.note_fence();
}

std::size_t resident_block::launch_child(std::uintptr_t stream) {
  tick();
  update_running();
  const fact known = order_.past_of(rank_ / warp_size, 1U << rank_ % warp_size);
  return grid_.work->grids.add_launch(stream, known, order_.has_acquired(rank_));
}

void resident_block::release(std::uintptr_t point) {
  order_.hand_over(rank_, point);
  update_running();
}

void resident_block::check_atomic(const access& one, bool acquires) {
  const scope reach = one.atomic == atomicity::block ? scope::block : scope::device;
  if (acquires) order_.acquire(rank_, one.address, reach);
  check(one);
  if (one.writes) order_.release(rank_, one.address, reach);
}

// Poison makes it differ from any write that it races with.
void resident_block::check_free(const access& one) {
  settle_verdicts();
  check(one);
  std::memset(reinterpret_cast<void*>(one.address), poison, one.bytes);
  settle_verdicts();
}

void resident_block::forget_released_memory() {
  const std::uint64_t generation = device_heap::generation();
  if (std::exchange(heap_generation_, generation) == generation) return;
  forget_shortcuts();
  memory_.forget_freed();
}

void resident_block::yield_if_spinning(const access& one) {
  if (grid_.poll == nullptr) return;
  std::uint64_t value = 0;
  if (one.address == polled_ && one.address != 0) {
    const inside_checker hidden;
    std::memcpy(&value, reinterpret_cast<const void*>(one.address),
                std::min(one.bytes, sizeof value));
  } else if (++atomic_reads_ < reads_before_yield) {
    return;
  }
  polled_ = one.address;
  grid_.poll(one.address, value);
}

void resident_block::check(const access& one) {
  shortcut& known = shortcut_for(one.code, one.writes);
  if (!known.leads_to(one.code, one.address, one.bytes)) find_shortcut(one, known);
  if (known.memory == nullptr) return;
  if (!known.memory->has_shadow())  // another host thread has just freed it
    fail_access(memory_.find(one).problem, one);

  access part = one;
  const std::uintptr_t end = known.first + known.bytes;
  part.bytes = std::min(one.bytes, end - one.address);
  check_words(*known.memory, known.site.site(), part);
  if (part.bytes == one.bytes) return;
  part.address = end;  // the next page of variables
  part.bytes = one.bytes - part.bytes;
  check(part);
}

[[gnu::noinline]] void resident_block::find_shortcut(const access& one, shortcut& known) {
  const auto index = static_cast<std::size_t>(&known - shortcuts_);
  if (known.code == nullptr) shortcuts_in_use_.push_back(index);
  std::swap(known, replaced_[index]);
  if (known.leads_to(one.code, one.address, one.bytes)) return;

  const auto [memory, problem, is_remote] = memory_.find(one);
  if (memory == nullptr) fail_access(problem, one);
  if (is_remote && !order_.has_acquired(rank_)) {
    fail_access("shared memory of a block that may not have started: " + describe(one) + " " +
                    memory->describe(one.address) + ", before any cluster_sync",
                one);
  }
  known = {one.code, memory->first, memory->bytes};
  if (!memory->has_shadow()) return;
  check_allocated(*memory, one, *grid_.work, rank_);
  known.memory = memory;
  known.times = &horizon_of(*memory);
  known.site = {0, site_of(one.code), 0, 0, atomicity::none};
  known.is_quick = memory->first % word_bytes == 0 && !profile_.is_on();
}

void resident_block::forget_shortcuts() {
  for (const std::size_t index : shortcuts_in_use_) shortcuts_[index] = replaced_[index] = {};
  shortcuts_in_use_.clear();
}

[[gnu::noinline]] void resident_block::check_words(region& memory, std::uint16_t site,
                                                   const access& one) {
  if (one.atomic != atomicity::none) note_atomic(memory, one);
  const horizon& times = horizon_of(memory);
  bool was_written = false;
  stamp ordered{};  // the words of a long access mostly have the same past
  const auto check_word = [&](std::size_t word, std::uintptr_t address, unsigned bytes) {
    const stamp mine(now, site, rank_, bytes, one.atomic);
    const bool follows_atomics =
        one.atomic == atomicity::none && follows_atomic_writes(memory, word, mine, one.writes);
    const auto check_against = [&](history::plane& past, bool was_write) {
      if (times.is_past(past)) return;
      stamp& earlier = past.stamps[word];
      if (follows_atomics && was_write && earlier.atomic() != atomicity::none &&
          !earlier.is_before(grid_.start)) {
        if (one.writes) earlier.remove_bytes(bytes);  // from now on, this write stands for it
        return;
      }
      if (times.clears(earlier, mine) || earlier.same_but_for_bytes(ordered)) return;
      if (check_past(memory, address, earlier, was_write, mine, one)) ordered = earlier;
    };
    was_written = was_written || !memory.writes.last.stamps[word].is_before(times.birth);
    check_against(memory.writes.last, true);
    check_against(memory.writes.other, true);
    if (one.writes) {
      check_against(memory.reads.last, false);
      check_against(memory.reads.other, false);
    }
    // A load that follows the atomics replaces the atomic read that showed it, so it counts as one.
    times.remember(
        one.writes ? memory.writes : memory.reads, word,
        follows_atomics && !one.writes ? stamp(now, site, rank_, bytes, atomicity::device) : mine);
  };
  memory.for_each_word(one.address, one.address + one.bytes, check_word);
  if (!was_written && one.reads) check_initialized(memory, one);
  if (profile_.is_on()) profile_.add(rank_, site, one, memory.kind);
}

std::uint32_t resident_block::block_of(const region& memory, stamp made) const {
  const bool is_recent = !made.is_before(horizon_of(memory).turn_start);
  return is_recent ? grid_.linear_index(index_)
                   : grid_.work->what->turn_at(made.time())->linear_block;
}

/// Goes before the check of an atomic access, which may be part of an idiom.
void resident_block::note_atomic(const region& memory, const access& one) {
  if (one.reads) learn_from_flag(memory, one);
  else if (!memory.is_shared()) the<timeline>().note_atomic_store();
  if (!one.compares) return;
  const horizon& times = horizon_of(memory);
  const stamp read = memory.reads.last.stamps[memory.word_at(one.address)];
  if (read.rank() == rank_ && !read.is_before(times.turn_start) && !read.is_before(times.epoch))
    note_first_guess(read.site());
}

/// The word may be a flag that another stream has set.
void resident_block::learn_from_flag(const region& memory, const access& one) {
  const stamp write = memory.writes.last.stamps[memory.word_at(one.address)];
  if (write.is_before(horizon_of(memory).floor)) return;
  if (write.time() == now && !one.writes) {  // so that the times show which came first
    tick();
    update_running();
  }
  if (!write.is_before(grid_.start)) return;
  if (grid_.work->grids.holds(write.time())) {
    if (write.atomic() != atomicity::none) grid_.work->grids.read_flag(write.time());
  } else if (const auto by = the<timeline>().unordered(write.time(), grid_.work->from)) {
    the<timeline>().current_work_reads_flag(one, *by, write);
  }
}

/// The atomic writes of a word are in one order, so an access that follows an atomic read of the
/// last one follows them all. So does a store by the thread that made it, which resets a counter.
/// A load by that thread is more likely to have lost its barrier.
bool resident_block::follows_atomic_writes(const region& memory, std::size_t word, stamp mine,
                                           bool writes) {
  const stamp last = memory.writes.last.stamps[word];
  const instant floor = std::max(grid_.start, horizon_of(memory).floor.time());
  const auto shows_it = [&](stamp made, instant from) {
    return made.atomic() != atomicity::none && !made.is_before(from) &&
           (mine.bytes() & ~made.bytes()) == 0 &&
           order_.precedes(block_of(memory, made), made, rank_);
  };
  if (last.atomic() == atomicity::none || last.is_before(floor)) return false;
  return (writes && shows_it(last, floor)) ||
         shows_it(memory.reads.last.stamps[word], last.time() + 1) ||
         shows_it(memory.reads.other.stamps[word], last.time() + 1);
}

/// For two stamps that share a byte. Returns whether they are ordered, or atomic with each other.
[[gnu::noinline]] bool resident_block::check_past(const region& memory, std::uintptr_t address,
                                                  stamp earlier, bool was_write, stamp mine,
                                                  const access& one) {
  const atomicity common = std::min(earlier.atomic(), mine.atomic());
  if (common == atomicity::device) return true;
  if (grid_.work->grids.holds(earlier.time())) {
    if (grid_.work->grids.precedes(block_of(memory, earlier), earlier)) return true;
  } else if (earlier.time() < grid_.start) {
    if (the<timeline>().unordered(earlier.time(), grid_.work->from) == nullptr) return true;
  } else {
    const std::uint32_t block = block_of(memory, earlier);
    if (common == atomicity::block && block == grid_.linear_index(index_)) return true;
    if (order_.precedes(block, earlier, rank_)) return true;
  }
  const std::uintptr_t word = address - address % word_bytes;
  const auto [read, write] = was_write ? std::pair(mine, earlier) : std::pair(earlier, mine);
  const bool may_be_guess = was_write != one.writes && read.atomic() == atomicity::none &&
                            write.atomic() != atomicity::none;
  if (was_write && (may_be_guess || !one.reads))
    verdicts_.add({&memory, word, earlier, mine, one.writes});
  else if (!may_be_guess || !is_first_guess(read.site()))
    fail_race(memory, word, earlier, was_write, mine, one);
  return false;
}

/// Some writes leave no stamp, and show only in the value: those of code that is not instrumented,
/// such as cuBLAS or MPI, and g++'s store of a struct that a call has returned.
[[gnu::noinline]] void resident_block::check_initialized(const region& memory,
                                                         const access& one) const {
  if ((memory.kind != space::device && !memory.is_shared()) || allows_uninitialized()) return;
  const std::uintptr_t end = one.address + one.bytes;
  if (!memory.looks_unwritten(one.address, end) || memory.copies.has_filled(one.address, end))
    return;
  const access read{one.address, one.bytes, one.code, true, false};  // even if it is an update
  fail_access("uninitialized memory: " + describe(read) + " " + memory.describe(one.address), one);
}

void resident_block::settle_verdicts() {
  const std::optional<open_verdicts::race> found = verdicts_.settle();
  if (!found) return;
  const auto& [memory, word, earlier, later, writes] = *found;
  fail_race(*memory, word, earlier, true, later,
            {word, word_bytes, code_of(later.site()), !writes, writes, later.atomic()});
}

void resident_block::fail_access(const std::string& problem, const access& one) const {
  fail(problem + describe_current(one, grid_.work->what.get(), rank_));
}

void resident_block::fail_race(const region& memory, std::uintptr_t word, stamp earlier,
                               bool was_write, stamp mine, const access& one) const {
  const std::shared_ptr<const operation> other =
      the<timeline>().unordered(earlier.time(), grid_.work->from);
  const bool is_in_family = grid_.work->grids.holds(earlier.time());
  const char* const kind = other != nullptr     ? "race between streams "
                           : is_in_family       ? "race between a child grid and an earlier grid "
                           : memory.is_shared() ? "race in shared memory "
                                                : "race in global memory ";
  const int byte = std::countr_zero(earlier.bytes() & mine.bytes());
  fail(kind + memory.describe(word + static_cast<unsigned>(byte)) +
       describe_current(one, grid_.work->what.get(), mine.rank()) +
       describe_earlier(earlier, was_write, other != nullptr ? *other : *grid_.work->what));
}

}  // namespace gridstride::detail::checker
