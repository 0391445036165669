// The untyped memory of a `guarded_buffer`.
#pragma once

#include <gridstride/interop/catch2/random_data.hpp>
#include <gridstride/runtime/copy.hpp>
#include <gridstride/runtime/device_buffer.hpp>

#include <atomic>
#include <cstddef>
#include <string>
#include <vector>

namespace gridstride::detail {

/// Device bytes between two bands of noise.
class guarded_bytes {
 public:
  guarded_bytes(index_t bytes, index_t element_bytes, index_t offset)
      : element_bytes_(element_bytes),
        bytes_(bytes),
        before_(noise(band_bytes() + offset * element_bytes)),
        after_(noise(band_bytes())),
        memory_(host_size(before_) + bytes + host_size(after_)) {
    copy_sync(before_, band(false));
    copy_sync(after_, band(true));
  }

  [[nodiscard]] void* data() const { return band(false).data() + before_.size(); }

  [[nodiscard]] std::string damage() const {
    std::string text;
    for (const bool is_after : {false, true}) {
      const std::vector<std::byte>& original = is_after ? after_ : before_;
      const std::vector<std::byte> now = to_host(band(is_after));
      if (now == original) continue;
      std::size_t changed = 0;
      while (now[changed] == original[changed]) ++changed;
      const index_t from_start =
          static_cast<index_t>(changed) + (is_after ? bytes_ : -host_size(before_));
      const index_t element =
          from_start >= 0 ? from_start / element_bytes_ : -ceil_div(-from_start, element_bytes_);
      text += message(text.empty() ? "" : "; ", "the guard band was written at index ", element,
                      " of a buffer of ", bytes_ / element_bytes_);
    }
    return text;
  }

 private:
  // 64 elements or more, and a whole number of CUDA's 256-byte alignments.
  [[nodiscard]] index_t band_bytes() const {
    return round_up(greater(64 * element_bytes_, 1024), 256);
  }

  /// No two bands are alike, or a copy that overran both of its buffers would change nothing.
  static std::vector<std::byte> noise(index_t bytes) {
    static std::atomic<index_t> bands = 0;
    const index_t seed = bands.fetch_add(1, std::memory_order_relaxed);
    return testing::random_data(seed).patterns<std::byte>(bytes);
  }

  [[nodiscard]] span<std::byte> band(bool is_after) const {
    const span<std::byte> all(const_cast<std::byte*>(memory_.data()), memory_.size());
    return is_after ? all.subspan(host_size(before_) + bytes_) : all.subspan(0, before_.size());
  }

  index_t element_bytes_;
  index_t bytes_;
  std::vector<std::byte> before_;
  std::vector<std::byte> after_;
  device_buffer<std::byte> memory_;
};

}  // namespace gridstride::detail
