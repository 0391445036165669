#include <checker/host_thread.hpp>
#include <checker/loaded_files.hpp>
#include <checker/report.hpp>
#include <checker/source_lines.hpp>

#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <string_view>
#include <unordered_map>

namespace gridstride::detail::checker {
namespace {

/// The lines of one address: its own, and then those of the calls that were inlined round it.
using inlined_lines = std::vector<std::string>;

std::string shell_quoted(const std::string& text) {
  std::string quoted = "'";
  for (const char one : text) quoted += one == '\'' ? std::string("'\\''") : std::string(1, one);
  return quoted + "'";
}

/// Fewer answers than `offsets`, if addr2line cannot be run.
std::vector<inlined_lines> run_addr2line(const std::string& path, const std::string& offsets) {
  std::vector<inlined_lines> answers;
  const std::string command = "addr2line -a -i -e " + shell_quoted(path) + offsets + " 2>/dev/null";
  std::FILE* const output = popen(command.c_str(), "r");
  if (output == nullptr) return answers;
  std::array<char, 4096> buffer{};
  while (std::fgets(buffer.data(), buffer.size(), output) != nullptr) {
    std::string_view line = buffer.data();
    line = line.substr(0, std::min(line.find(" (discriminator"), line.find('\n')));
    if (line.starts_with("0x")) answers.emplace_back();
    else if (!answers.empty() && !line.ends_with('?') && !line.ends_with(":0"))
      answers.back().emplace_back(line);
  }
  pclose(output);
  return answers;
}

/// An address with no line on record is given as "file+offset".
std::vector<inlined_lines> look_up(const std::vector<const void*>& addresses) {
  struct question {
    std::vector<std::size_t> positions;
    std::string offsets;
  };
  constexpr std::size_t most_per_command = 4096;
  std::map<std::pair<std::string, std::size_t>, question> questions;
  std::vector<inlined_lines> all(addresses.size());
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const std::uintptr_t call = address_of(addresses[i]) - 1;  // not the instruction after it
    const std::optional<segment> file = find_segment(call);
    if (!file) continue;
    const std::string offset = hexadecimal(call - file->load_address);
    all[i] = {(file->path.starts_with("/proc/") ? "the program" : file->path) + "+" + offset};
    if (file->path.find("/libc.so") != std::string::npos) continue;  // slow, and never the answer
    question& batch = questions[{file->path, i / most_per_command}];
    batch.positions.push_back(i);
    batch.offsets += " " + offset;
  }
  for (const auto& [file, batch] : questions) {
    const std::vector<inlined_lines> answers = run_addr2line(file.first, batch.offsets);
    for (std::size_t i = 0; i < std::min(answers.size(), batch.positions.size()); ++i) {
      if (!answers[i].empty()) all[batch.positions[i]] = answers[i];
    }
  }
  return all;
}

enum class owner { user, library, system, unknown };

owner owner_of(const std::string& line) {
  const auto has = [&](const char* part) { return line.find(part) != std::string::npos; };
  if (has("+0x")) return owner::unknown;
  for (const char* folder :
       {"include/gridstride/emulator/", "include/gridstride/arch/", "include/gridstride_nvcc/",
        "tools/checker/", "tools/ptx/", "tools/runtime/", "/include/c++/", "/usr/include/",
        "/include/cccl/", "/sysdeps/", "/csu/", "/nptl/"}) {
    if (has(folder)) return owner::system;
  }
  // The toolkit may be anywhere, so its headers are known by their names.
  for (const char* header :
       {"/cuda_runtime.h:", "/cooperative_groups", "/cuda_fp16.h", "/cuda_bf16.h", "/cuda_fp8.h",
        "/cuda_pipeline", "/cuda_awbarrier", "/curand_"}) {
    if (has(header)) return owner::system;
  }
  return has("include/gridstride/") ? owner::library : owner::user;
}

std::string best_of(const inlined_lines& lines) {
  return lines.empty() ? "an unknown line" : *std::ranges::min_element(lines, {}, owner_of);
}

struct site_table {
  std::unordered_map<const void*, std::uint16_t> numbers;
  std::array<const void*, 1 << 16> codes{};
};

}  // namespace

call_stack current_call_stack() {
  std::array<void*, 32> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  return call_stack(frames.begin(), frames.begin() + depth);
}

std::string source_line(const call_stack& calls) {
  inlined_lines all;
  for (const inlined_lines& one : look_up(calls)) all.insert(all.end(), one.begin(), one.end());
  // gridstride-nvcc has each kernel launch itself, and the line to name is the one with `<<<>>>`.
  const auto is_self_launch = [](const std::string& inner, const std::string& outer) {
    return inner.find("gridstride_nvcc/launch.hpp") != std::string::npos &&
           owner_of(outer) <= owner::library;
  };
  const auto launcher = std::ranges::adjacent_find(all, is_self_launch);
  if (launcher != all.end()) all.erase(launcher + 1);
  return best_of(all);
}

std::vector<std::string> source_lines(const std::vector<const void*>& addresses) {
  std::vector<std::string> lines;
  for (const inlined_lines& one : look_up(addresses)) lines.push_back(best_of(one));
  return lines;
}

std::uint16_t site_of(const void* code) {
  auto& [numbers, codes] = the<site_table>();
  const std::size_t next = numbers.size() + 1;
  const auto [entry, is_new] = numbers.try_emplace(code, 0);
  if (is_new && next < codes.size()) {
    entry->second = static_cast<std::uint16_t>(next);
    codes[next] = code;
  }
  return entry->second;
}

const void* code_of(std::uint16_t site) { return the<site_table>().codes[site]; }

}  // namespace gridstride::detail::checker
