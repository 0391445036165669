// Where work runs.
#pragma once

#include <gridstride/core/callable.hpp>
#include <gridstride/runtime/memory_resource.hpp>
#include <gridstride/runtime/stream.hpp>

#include <concepts>

namespace gridstride {

/// A stream on the current device, and the source of scratch space. It converts from anything that
/// converts to `cudaStream_t`, but not from an integer.
class exec {
 public:
  /// The default stream of the calling file: the legacy one, or with `--default-stream per-thread`
  /// that of whichever thread uses this.
  GRIDSTRIDE_DETAIL_PER_STREAM_MODE constexpr exec() noexcept
      : null_is_per_thread_(detail::default_stream_is_per_thread) {}

  template <detail::stream_like Stream>
  GRIDSTRIDE_DETAIL_PER_STREAM_MODE exec(const Stream& on)
      : stream_(on),
        names_stream_(true),
        null_is_per_thread_(detail::default_stream_is_per_thread) {
    if constexpr (std::derived_from<Stream, gridstride::stream>) owner_ = on.handle_;
  }

  /// `resource` stays the caller's, and must outlive the work and the buffers that use it.
  template <detail::stream_like Stream>
  GRIDSTRIDE_DETAIL_PER_STREAM_MODE exec(const Stream& on, memory_resource& resource)
      : exec(on, &resource) {}

  template <detail::stream_like Stream>
  GRIDSTRIDE_DETAIL_PER_STREAM_MODE exec(const Stream& on, memory_resource* resource) : exec(on) {
    resource_ = resource;
  }

  /// The stream that was given. If that was null, and null means another stream in the calling
  /// file, this is `cudaStreamLegacy` or `cudaStreamPerThread` instead.
  [[nodiscard]] GRIDSTRIDE_DETAIL_PER_STREAM_MODE cudaStream_t stream() const noexcept {
    if (null_is_per_thread_ == detail::default_stream_is_per_thread) return stream_;
    return detail::explicit_stream(stream_, null_is_per_thread_);
  }

  [[nodiscard]] memory_resource& resource() const {
    return resource_ != nullptr ? *resource_ : default_memory_resource();
  }

  /// Whether a stream was given, even if it was the default one.
  [[nodiscard]] bool names_stream() const noexcept { return names_stream_; }
  [[nodiscard]] bool names_resource() const noexcept { return resource_ != nullptr; }

 private:
  detail::shared_stream owner_;
  cudaStream_t stream_ = nullptr;
  memory_resource* resource_ = nullptr;
  bool names_stream_ = false;
  bool null_is_per_thread_;
};

namespace detail {

/// Refuses a call that has to wait for its stream, before that would ruin a capture.
inline void require_not_capturing(const char* call, const exec& on) {
  require(!is_capturing(on.stream()), call,
          "this call waits for its stream, so it cannot be captured in a graph");
}

}  // namespace detail
}  // namespace gridstride
