#include <checker/host_thread.hpp>
#include <checker/open_verdicts.hpp>
#include <checker/source_lines.hpp>

#include <algorithm>
#include <set>
#include <string>

namespace gridstride::detail::checker {
namespace {

using guess_sites = std::set<std::uint16_t>;

}  // namespace

void note_first_guess(std::uint16_t site) {
  if (site != 0) the<guess_sites>().insert(site);
}

// Inlining gives one line many sites. Lines are slow to look up, but a match is remembered, and
// a site with none ends the program with a report.
bool is_first_guess(std::uint16_t site) {
  auto& known = the<guess_sites>();
  if (known.contains(site)) return true;
  if (known.empty()) return false;
  std::vector<const void*> codes{code_of(site)};
  for (const std::uint16_t guess : known) codes.push_back(code_of(guess));
  const std::vector<std::string> lines = source_lines(codes);
  if (std::ranges::count(lines, lines.front()) > 1) note_first_guess(site);
  return known.contains(site);
}

void open_verdicts::add(const race& found) {
  const auto is_same_load = [&](const verdict& one) {
    return one.found.later.site() == found.later.site() && !one.found.later_writes;
  };
  if (found.later_writes || std::ranges::none_of(open_, is_same_load))
    open_.push_back({found, shared_bytes_of(found)});
}

std::optional<open_verdicts::race> open_verdicts::settle() {
  for (const auto& [found, before] : open_) {
    if (found.later_writes ? shared_bytes_of(found) != before : !is_first_guess(found.later.site()))
      return found;
  }
  open_.clear();
  return std::nullopt;
}

/// Those that both accesses touch, and zeros for the rest of the word.
open_verdicts::value open_verdicts::shared_bytes_of(const race& found) {
  const unsigned mask = found.earlier.bytes() & found.later.bytes();
  value bytes{};
  for (std::size_t i = 0; i < word_bytes; ++i) {
    if ((mask >> i & 1U) != 0) bytes[i] = reinterpret_cast<const unsigned char*>(found.word)[i];
  }
  return bytes;
}

}  // namespace gridstride::detail::checker
