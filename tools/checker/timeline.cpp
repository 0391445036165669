#include <checker/report.hpp>
#include <checker/timeline.hpp>

#include <algorithm>

namespace gridstride::detail::checker {
namespace {

void join(vector_clock& into, const vector_clock& other) {
  for (const auto& [stream, time] : other) into[stream] = std::max(into[stream], time);
}

instant time_in(const vector_clock& clock, const stream_key& stream) {
  const auto found = clock.find(stream);
  return found != clock.end() ? found->second : 0;
}

/// What `reader` learns to have finished. An update may only be adding to a total that two streams
/// share, so it takes more to make its word a flag.
vector_clock signalled_to(const access& reader, const operation& writer, stamp write) {
  const auto [first_fence, has_atomic_store, bytes_copied] = writer.made;
  const bool is_fenced = write.time() >= first_fence;
  const bool is_copied = bytes_copied != 0 && bytes_copied <= sizeof(std::uint64_t);
  const bool is_flag = write.atomic() == atomicity::device
                           ? !reader.writes || is_fenced || has_atomic_store
                           : !reader.writes && is_copied;
  if (!is_flag) return {};
  vector_clock finished = writer.before;
  if (is_fenced || is_copied) finished[writer.stream] = writer.first;
  return finished;
}

}  // namespace

instant tick() {
  if (++now == end_of_time) fail("cannot check more than 2^32 blocks, barriers, fences and flags");
  return now;
}

const turn* operation::turn_at(instant time) const {
  const auto next = std::ranges::upper_bound(turns, time, {}, &turn::start);
  return next != turns.begin() ? &*std::prev(next) : nullptr;
}

void timeline::note_default_stream(bool is_per_thread) {
  const std::lock_guard lock(mutex_);
  (is_per_thread ? has_per_thread_file_ : has_legacy_file_) = true;
}

void timeline::begin_work(const queue& in, const char* call) {
  call_stack caller = current_call_stack();
  const std::lock_guard lock(mutex_);
  stream_key stream =
      in.is_captured ? current().what->stream : stream_key{in.device, id_of(in), {}};
  if (in.is_captured) stream.branches.push_back(in.id);
  const instant start = tick();
  vector_clock& clock = clock_of(in);
  const std::shared_ptr<operation> what = std::make_shared<operation>(
      operation{stream, name_of(in), call, std::move(caller), clock, start});
  clock[stream] = start;
  pending_[start] = what;
  pending_by_stream_[stream].insert(start);
  update_host_floor();
  const vantage from{clock, std::min(floor_of(clock), start)};
  running_.push_back(std::make_unique<running_work>(running_work{what, from}));
}

void timeline::end_work() {
  const std::lock_guard lock(mutex_);
  const std::unique_ptr<running_work> done = std::move(running_.back());
  running_.pop_back();
  done->what->last = now;
  const stream_key& stream = done->what->stream;
  vector_clock& after =
      stream.branches.empty() ? streams_[stream].clock : current().branches[stream.branches.back()];
  join(after, done->from.clock);  // it may have learned from a flag
  for (const auto& [id, branch] : done->branches) join(after, branch);
}

void timeline::record(const void* event, const queue& in) {
  const std::lock_guard lock(mutex_);
  events_of(in)[event] = clock_of(in);
}

void timeline::stream_waits(const void* event, const queue& in) {
  const std::lock_guard lock(mutex_);
  join(clock_of(in), events_of(in)[event]);
}

void timeline::host_waits_for_event(const void* event) {
  const std::lock_guard lock(mutex_);
  forget(vector_clock(events_[event]));
}

void timeline::host_waits_for_stream(const queue& in) {
  const std::lock_guard lock(mutex_);
  forget(vector_clock(clock_of(in)));
}

void timeline::host_waits_for_device(int device) {
  const std::lock_guard lock(mutex_);
  vector_clock all;
  for (const auto& [stream, state] : streams_) {
    if (stream.device == device) join(all, state.clock);
  }
  forget(all);
}

void timeline::host_waits_for_current_work() {
  const std::lock_guard lock(mutex_);
  forget(current().from.clock);
}

void timeline::note_fence() {
  if (current().what->made.first_fence != end_of_time) return;  // only this thread changes it
  const std::lock_guard lock(mutex_);
  current().what->made.first_fence = now;
}

void timeline::note_atomic_store() {
  if (current().what->made.has_atomic_store) return;
  const std::lock_guard lock(mutex_);
  current().what->made.has_atomic_store = true;
}

void timeline::note_copied(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  current().what->made.bytes_copied += bytes;
}

void timeline::host_reads_flag(const access& reader, const operation& writer, stamp write) {
  const std::lock_guard lock(mutex_);
  forget(signalled_to(reader, writer, write));
}

void timeline::current_work_reads_flag(const access& reader, const operation& writer, stamp write) {
  const std::lock_guard lock(mutex_);
  join(current().from.clock, signalled_to(reader, writer, write));
}

void timeline::add_thrust_policy(const void* policy, const queue& in) {
  const std::lock_guard lock(mutex_);
  if (!in.is_captured) thrust_policies_[policy] = in;
}

void timeline::remove_thrust_policy(const void* policy) {
  const std::lock_guard lock(mutex_);
  thrust_policies_.erase(policy);
}

void timeline::host_waits_for_thrust_streams() {
  if (host_floor() == end_of_time) return;
  const std::lock_guard lock(mutex_);
  vector_clock all;
  for (const auto& [stream, state] : streams_) {
    if (state.is_blocking) join(all, state.clock);
  }
  for (const auto& [policy, in] : thrust_policies_) join(all, clock_of(in));
  if (!all.empty()) forget(all);
}

vantage timeline::end_of(const queue& in) {
  const std::lock_guard lock(mutex_);
  const vector_clock& clock = clock_of(in);
  return {clock, floor_of(clock)};
}

std::shared_ptr<const operation> timeline::unordered(instant time, const vantage& point) {
  const std::lock_guard lock(mutex_);
  const auto next = pending_.upper_bound(time);
  if (next == pending_.begin()) return nullptr;
  const std::shared_ptr<operation>& found = std::prev(next)->second;
  if (time > found->last || time_in(point.clock, found->stream) >= found->first) return nullptr;
  return found;
}

unsigned long long timeline::id_of(const queue& in) const {
  return in.id == 0 && has_per_thread_file_ && !has_legacy_file_ ? in.per_thread_id : in.id;
}

std::string timeline::name_of(const queue& in) const {
  if (id_of(in) == 0) return "the default stream";
  return (in.is_captured ? "the branch captured from stream " : "stream ") +
         std::to_string(id_of(in));
}

/// The legacy default stream and the blocking streams of its device wait for each other.
vector_clock& timeline::clock_of(const queue& in) {
  if (in.is_captured)
    return current().branches.try_emplace(in.id, current().from.clock).first->second;
  const unsigned long long id = id_of(in);
  stream_state& mine = streams_[{in.device, id, {}}];
  mine.is_blocking = in.is_blocking;
  if (id != 0 && in.is_blocking) join(mine.clock, streams_[{in.device, 0, {}}].clock);
  if (id != 0) return mine.clock;
  for (const auto& [stream, other] : streams_) {
    if (stream.device == in.device && other.is_blocking) join(mine.clock, other.clock);
  }
  return mine.clock;
}

std::map<const void*, vector_clock>& timeline::events_of(const queue& in) {
  return in.is_captured ? current().events : events_;
}

instant timeline::floor_of(const vector_clock& clock) const {
  instant floor = end_of_time;
  for (const auto& [stream, starts] : pending_by_stream_) {
    const auto first_unordered = starts.upper_bound(time_in(clock, stream));
    if (first_unordered != starts.end()) floor = std::min(floor, *first_unordered);
  }
  return floor;
}

void timeline::update_host_floor() const {
  __atomic_store_n(&host_floor_value, pending_.empty() ? end_of_time : pending_.begin()->first,
                   __ATOMIC_RELEASE);
}

/// It also drops every mention of them, so that clocks stay short however many streams come and go.
void timeline::forget(const vector_clock& finished) {
  for (const auto& [stream, time] : finished) {
    std::set<instant>& starts = pending_by_stream_[stream];
    for (; !starts.empty() && *starts.begin() <= time; starts.erase(starts.begin()))
      pending_.erase(*starts.begin());
    if (starts.empty()) pending_by_stream_.erase(stream);
  }
  update_host_floor();

  const auto empties = [&](vector_clock& clock) {
    std::erase_if(clock, [&](const auto& entry) { return !pending_.contains(entry.second); });
    return clock.empty();
  };
  for (auto one = events_.begin(); one != events_.end();)
    one = empties(one->second) ? events_.erase(one) : std::next(one);
  // A graph that another host thread is running has yet to add its branches to its stream.
  for (auto one = streams_.begin(); one != streams_.end();)
    one = empties(one->second.clock) && running_.empty() ? streams_.erase(one) : std::next(one);
}

}  // namespace gridstride::detail::checker
