#include <checker/report.hpp>
#include <checker/source_lines.hpp>
#include <checker/timeline.hpp>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

namespace gridstride::detail::checker {
namespace {

std::string to_string(extent v) {
  return "(" + std::to_string(v.x) + ", " + std::to_string(v.y) + ", " + std::to_string(v.z) + ")";
}

std::string name_of(bool is_write, atomicity atomic) {
  const std::string kind = atomic == atomicity::none    ? ""
                           : atomic == atomicity::block ? "block-scoped atomic "
                                                        : "atomic or volatile ";
  return kind + (is_write ? "write" : "read");
}

std::string name_of(const operation& one) {
  return one.call + (" in " + one.stream_name) + ", at " + source_line(one.caller);
}

std::string describe_thread(const call_stack& calls, const turn& running, unsigned rank,
                            const operation& launch) {
  const extent shape = running.threads;
  const extent thread{rank % shape.x, rank / shape.x % shape.y, rank / shape.x / shape.y};
  return " at " + source_line(calls) + " by block " + to_string(running.block) + ", thread " +
         to_string(thread) + (running.is_in_child ? "\n    in a descendant of the grid" : "\n   ") +
         " launched in " + launch.stream_name + " at " + source_line(launch.caller);
}

}  // namespace

void fail(const std::string& message) {
  std::fflush(nullptr);
  std::fprintf(stderr, "gridstride checker: %s\n", message.c_str());
  std::_Exit(EXIT_FAILURE);  // destructors would make runtime calls in the middle of a launch
}

std::string hexadecimal(std::uintptr_t number) {
  std::array<char, 24> text{};
  std::snprintf(text.data(), text.size(), "0x%" PRIxPTR, number);
  return text.data();
}

std::string describe(const access& one) {
  return (one.writes ? "write of " : "read of ") + std::to_string(one.bytes) +
         (one.bytes == 1 ? " byte" : " bytes");
}

std::string describe_current(const access& one, const operation* by, unsigned rank) {
  // The stack gives the caller of a function that was not inlined. It may have moved on, though.
  call_stack calls = current_call_stack();
  calls.erase(calls.begin(), std::ranges::find(calls, one.code));
  if (calls.empty()) calls = {one.code};

  const std::string start = "\n  " + name_of(one.writes, one.atomic);
  if (by == nullptr) return start + " at " + source_line(calls) + " by the host";
  if (by->turns.empty()) return start + " by " + name_of(*by);
  return start + describe_thread(calls, by->turns.back(), rank, *by);
}

std::string describe_earlier(stamp made, bool is_write, const operation& by) {
  const std::string start = "\n  earlier " + name_of(is_write, made.atomic());
  const turn* const running = by.turn_at(made.time());
  if (running == nullptr) return start + " by " + name_of(by);
  return start + describe_thread({code_of(made.site())}, *running, made.rank(), by);
}

}  // namespace gridstride::detail::checker
