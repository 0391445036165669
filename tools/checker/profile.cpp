#include <gridstride/emulator/profile.hpp>

#include <checker/host_thread.hpp>
#include <checker/profile.hpp>
#include <checker/settings.hpp>
#include <checker/source_lines.hpp>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <tuple>
#include <vector>

namespace gridstride::detail::checker {
namespace {

using gridstride::emulator::line_profile;
using instruction = block_profile::instruction;
using request = block_profile::request;

constexpr std::size_t sector_bytes = 32;
constexpr std::size_t bank_count = 32;

struct cost {
  std::uint64_t requests = 0;
  std::uint64_t transactions = 0;
  std::uint64_t ideal = 0;
};

/// The distinct pieces of `unit` bytes that some lanes touch.
std::vector<std::uintptr_t> touched(const request& one, std::uint32_t lanes, std::size_t bytes,
                                    std::size_t unit) {
  std::vector<std::uintptr_t> pieces;
  pieces.reserve(warp_size);
  for (; lanes != 0; lanes &= lanes - 1) {
    const std::uintptr_t address = one.addresses[static_cast<std::size_t>(std::countr_zero(lanes))];
    for (std::uintptr_t piece = address / unit; piece * unit < address + bytes; ++piece)
      pieces.push_back(piece);
  }
  std::ranges::sort(pieces);
  pieces.erase(std::unique(pieces.begin(), pieces.end()), pieces.end());
  return pieces;
}

cost global_cost(const request& one, std::size_t bytes) {
  const std::size_t wanted = touched(one, one.lanes, 1, 1).size() * bytes;
  return {1, touched(one, one.lanes, bytes, sector_bytes).size(),
          (wanted + sector_bytes - 1) / sector_bytes};
}

/// The banks serve 8-byte accesses half a warp at a time, and 16-byte ones a quarter. Each such
/// phase takes as many wavefronts as the most distinct words that it wants from one bank.
cost shared_cost(const request& one, std::size_t bytes) {
  const std::size_t phase_lanes = bank_count * word_bytes / std::max(bytes, word_bytes);
  cost total{1, 0, 0};
  for (std::size_t first = 0; first < warp_size; first += phase_lanes) {
    const std::uint32_t lanes = one.lanes & ~0U >> (warp_size - phase_lanes) << first;
    if (lanes == 0) continue;
    std::array<unsigned, bank_count> words{};
    for (const std::uintptr_t word : touched(one, lanes, bytes, word_bytes))
      ++words[word % bank_count];
    total.transactions += std::ranges::max(words);
    ++total.ideal;
  }
  return total;
}

using costs = std::map<instruction, cost>;

struct open_profiles {
  std::mutex mutex;
  std::map<const void*, costs> by_owner;
};

void count(instruction what, const request& one) {
  const cost found = (what.is_shared ? shared_cost : global_cost)(one, what.bytes);
  const std::lock_guard lock(the<open_profiles>().mutex);
  for (auto& [owner, all] : the<open_profiles>().by_owner) {
    cost& total = all[what];
    total.requests += found.requests;
    total.transactions += found.transactions;
    total.ideal += found.ideal;
  }
}

/// The lines that waste the most transactions come first.
std::vector<line_profile> by_line(const costs& all) {
  std::vector<const void*> codes;
  for (const auto& [what, total] : all) codes.push_back(code_of(what.site));
  const std::vector<std::string> names = source_lines(codes);

  std::map<std::tuple<std::string, bool, bool>, line_profile> merged;
  std::size_t i = 0;
  for (const auto& [what, total] : all) {
    const line_profile empty{names[i++], what.is_shared, what.is_store};
    line_profile& line =
        merged.try_emplace({empty.line, what.is_shared, what.is_store}, empty).first->second;
    line.requests += total.requests;
    line.transactions += total.transactions;
    line.ideal_transactions += total.ideal;
  }
  std::vector<line_profile> lines;
  lines.reserve(merged.size());
  for (const auto& [key, line] : merged) lines.push_back(line);
  const auto waste = [](const line_profile& one) {
    return one.transactions - std::min(one.transactions, one.ideal_transactions);
  };
  std::stable_sort(lines.begin(), lines.end(), [&](const line_profile& a, const line_profile& b) {
    return waste(a) > waste(b);
  });
  return lines;
}

}  // namespace

void start_profile_from_environment() {
  if (!wants_profile()) return;
  static const gridstride::emulator::access_profile& whole_program =
      *new gridstride::emulator::access_profile;
  std::atexit([] {
    const inside_checker hidden;
    std::fflush(nullptr);
    std::fprintf(stderr, "gridstride profile, worst first:\n%s", whole_program.report().c_str());
  });
}

void block_profile::begin() {
  const std::lock_guard lock(the<open_profiles>().mutex);
  is_on_ = !the<open_profiles>().by_owner.empty();
}

// Atomics take another path through the hardware, and a variable may well be `__constant__`.
void block_profile::add(unsigned rank, std::uint16_t site, const access& one, space where) {
  if (where == space::variables || (one.reads && one.writes)) return;
  const bool is_shared = where == space::static_shared || where == space::dynamic_shared;
  // A struct that no one instruction can move goes in the widest pieces that divide it.
  constexpr std::size_t widest = 16;
  const std::size_t piece = std::size_t{1} << std::countr_zero(one.bytes | widest);
  for (std::size_t at = 0; at < one.bytes; at += piece)
    add(rank, {site, static_cast<std::uint8_t>(piece), is_shared, one.writes}, one.address + at);
}

void block_profile::add(unsigned rank, instruction what, std::uintptr_t address) {
  const unsigned lane = rank % warp_size;
  open_requests& open = warps_[rank / warp_size][what];
  const std::size_t position = open.executions[lane]++ - open.counted;
  if (position == open.requests.size()) open.requests.emplace_back();
  request& joined = open.requests[position];
  joined.addresses[lane] = address;
  joined.lanes |= 1U << lane;
  if (joined.lanes != ~0U) return;
  count(what, joined);  // it is the oldest, since every lane has got this far
  open.requests.pop_front();
  ++open.counted;
}

void block_profile::flush(unsigned warp) {
  if (!is_on_) return;
  for (const auto& [what, open] : warps_[warp]) {
    for (const request& one : open.requests) count(what, one);
  }
  warps_[warp].clear();
}

void block_profile::flush() {
  for (unsigned warp = 0; is_on_ && warp < max_warps; ++warp) flush(warp);
}

}  // namespace gridstride::detail::checker

namespace gridstride::detail::emulator::observer {

using checker::inside_checker;
using checker::open_profiles;
using checker::the;

void open_profile(const void* owner) {
  const inside_checker hidden;
  const std::lock_guard lock(the<open_profiles>().mutex);
  the<open_profiles>().by_owner[owner] = {};
}

void close_profile(const void* owner) {
  const inside_checker hidden;
  const std::lock_guard lock(the<open_profiles>().mutex);
  the<open_profiles>().by_owner.erase(owner);
}

std::vector<gridstride::emulator::line_profile> read_profile(const void* owner) {
  const inside_checker hidden;
  const std::lock_guard lock(the<open_profiles>().mutex);
  return checker::by_line(the<open_profiles>().by_owner.at(owner));
}

}  // namespace gridstride::detail::emulator::observer
