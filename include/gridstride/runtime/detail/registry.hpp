// A small table that every host thread shares.
#pragma once

#include <gridstride/core/platform.hpp>

#include <mutex>
#include <vector>

namespace gridstride::detail {

/// Caches hold few entries, so a vector searches as fast as a map and compiles much faster.
template <class Entry>
struct registry {
  /// Never destroyed: the destructors of static buffers and streams may run after it would be.
  static registry& instance() {
    static auto* const table = new registry;
    return *table;
  }

  std::mutex mutex;
  std::vector<Entry> entries;
};

}  // namespace gridstride::detail
