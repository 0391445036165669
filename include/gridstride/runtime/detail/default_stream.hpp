// What a null stream means. It is the legacy stream in most objects, and the calling thread's own
// in those built with `--default-stream per-thread`.
//
// The linker keeps one copy of each inline function, from either kind of object. So a null stream
// must not be passed to another function, unless that is CUDA's own or is marked
// GRIDSTRIDE_DETAIL_PER_STREAM_MODE. Pass an `exec`, which remembers what it meant, or an
// `explicit_stream`.
#pragma once

#include <gridstride/core/platform.hpp>

namespace gridstride::detail {

// The macro gives a function or a class different symbols in the two kinds of object.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define GRIDSTRIDE_DETAIL_PER_STREAM_MODE __attribute__((abi_tag("per_thread")))
constexpr bool default_stream_is_per_thread = true;
#else
#define GRIDSTRIDE_DETAIL_PER_STREAM_MODE
constexpr bool default_stream_is_per_thread = false;
#endif

/// A handle for `stream` that means the same in every object.
GRIDSTRIDE_DETAIL_PER_STREAM_MODE inline cudaStream_t explicit_stream(
    cudaStream_t stream, bool null_is_per_thread = default_stream_is_per_thread) noexcept {
  if (stream != nullptr) return stream;
  return null_is_per_thread ? cudaStreamPerThread : cudaStreamLegacy;
}

}  // namespace gridstride::detail
