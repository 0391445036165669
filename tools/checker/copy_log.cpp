#include <checker/copy_log.hpp>
#include <checker/region.hpp>
#include <checker/timeline.hpp>

#include <algorithm>

namespace gridstride::detail::checker {
namespace {

/// A later stamp stands for the entry: had its access not come after it, that would have asked for
/// the entry's stamps first.
void stamp_words(region& memory, const copy_log::entry& one) {
  history& past = one.writes ? memory.writes : memory.reads;
  const auto store = [&](history::plane& plane, std::size_t word, stamp made) {
    plane.store(word, made, plane.newest.is_before(one.time) ? one.as_stamp(0) : plane.newest);
  };
  memory.for_each_word(one.first, one.end, [&](std::size_t word, std::uintptr_t, unsigned bytes) {
    const stamp last = past.last.stamps[word];
    if (last.time() > one.time) return;
    if (last.time() == one.time) bytes |= last.bytes();
    else if (last.time() >= one.floor) store(past.other, word, last);
    store(past.last, word, one.as_stamp(bytes));
  });
}

}  // namespace

void copy_log::add(region& memory, const entry& one) {
  if (one.end - one.first < least_deferred_bytes) return stamp_words(memory, one);
  if (one.writes) note_filled(one.first, one.end);
  const std::lock_guard lock(mutex_);
  std::erase_if(deferred_, [](const entry& old) { return old.time < host_floor(); });
  if (deferred_.size() == most_deferred) {
    stamp_words(memory, deferred_.front());
    deferred_.erase(deferred_.begin());
  }
  deferred_.push_back(one);
}

void copy_log::stamp_since(region& memory, instant floor) {
  const std::lock_guard lock(mutex_);
  const auto first = std::ranges::lower_bound(deferred_, floor, {}, &entry::time);
  std::for_each(first, deferred_.end(), [&](const entry& one) { stamp_words(memory, one); });
  deferred_.erase(first, deferred_.end());
}

std::vector<copy_log::entry> copy_log::overlapping(const access& one, instant floor) {
  const std::lock_guard lock(mutex_);
  std::vector<entry> found;
  for (const entry& past : deferred_) {
    if (past.time >= floor && past.first < one.address + one.bytes && one.address < past.end)
      found.push_back(past);
  }
  return found;
}

bool copy_log::has_filled(std::uintptr_t first, std::uintptr_t end) const {
  const auto next = filled_.lower_bound(end + -end % word_bytes);
  return next != filled_.begin() && std::prev(next)->second > first - first % word_bytes;
}

void copy_log::note_filled(std::uintptr_t first, std::uintptr_t end) {
  auto next = filled_.upper_bound(end);
  while (next != filled_.begin() && std::prev(next)->second >= first) {
    --next;
    first = std::min(first, next->first);
    end = std::max(end, next->second);
    next = filled_.erase(next);
  }
  filled_.emplace_hint(next, first, end);
}

}  // namespace gridstride::detail::checker
