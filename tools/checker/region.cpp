#include <checker/host_thread.hpp>
#include <checker/host_variables.hpp>
#include <checker/region.hpp>
#include <checker/report.hpp>

#include <sys/mman.h>

#include <cstdlib>
#include <utility>

namespace gridstride::detail::checker {
namespace {

/// A shadow this large is mapped, so that only the pages in use cost anything.
constexpr std::size_t least_mapped_bytes = 1 << 20;

void* zeroed_memory(std::size_t bytes) {
  if (bytes < least_mapped_bytes) return std::calloc(bytes, 1);
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_HUGEPAGE);
  return pages;
}

}  // namespace

region::region(space type, std::uintptr_t start, std::size_t size, std::string description)
    : kind(type), first(start), bytes(size), name(std::move(description)) {
  if (kind == space::read_only || kind == space::unchecked) return;
  auto* const stamps = static_cast<stamp*>(zeroed_memory(shadow_bytes()));
  if (stamps == nullptr) fail("the host has no memory for the shadow of " + name);
  writes = {{stamps}, {stamps + plane_size()}};
  reads = {{stamps + 2 * plane_size()}, {stamps + 3 * plane_size()}};
}

// Either end may be part of a word, and the planes should not share sets of the cache.
std::size_t region::plane_size() const {
  return ((padded(bytes / word_bytes + 2) / line_stamps + 1) | 1) * line_stamps;
}

void region::drop_shadow() {
  stamp* const stamps = std::exchange(writes.last.stamps, nullptr);
  if (shadow_bytes() < least_mapped_bytes) std::free(stamps);
  else if (stamps != nullptr) munmap(stamps, shadow_bytes());
}

bool region::looks_unwritten(std::uintptr_t from, std::uintptr_t until) const {
  const auto at = [](std::uintptr_t address) {
    return reinterpret_cast<const unsigned char*>(address);
  };
  return std::all_of(at(std::max(first, from - from % word_bytes)),
                     at(std::min(end(), until + -until % word_bytes)),
                     [&](unsigned char byte) { return byte == filler; });
}

std::string region::describe(std::uintptr_t address) const {
  if (kind == space::variables) return the<host_variables>().describe(address);
  if (address < first) return std::to_string(first - address) + " bytes before " + name;
  if (address >= end()) return std::to_string(address - end()) + " bytes past the end of " + name;
  return "at offset " + std::to_string(address - first) + " of " + name;
}

}  // namespace gridstride::detail::checker
