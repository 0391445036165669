// What each of two differently built copies of object.cu offers to the program.
#pragma once

#include <gridstride/runtime/exec.hpp>

#include <string>

struct mixed_object {
  /// The address of one of the library's launchers.
  void (*launcher)();
  /// The default stream of this object, and the stream that it finds in an `exec`.
  gridstride::exec (*default_exec)();
  cudaStream_t (*stream_in)(const gridstride::exec& on);
  /// The workspace that a sum on the default stream would use.
  const void* (*workspace)();
  /// Sums `value` many times over on the default stream, and returns the mean.
  float (*mean_of)(float value);
  /// Multiplies two matrices of ones on a new thread or on this one. Returns the kernel's name, or
  /// nothing if the product is wrong.
  std::string (*multiply)(bool on_new_thread);
};

/// For sm_90, with the legacy default stream and exact arithmetic.
mixed_object plain_object();

/// For sm_90a, with per-thread default streams and fast math.
mixed_object tuned_object();

/// From a file that knows nothing of the emulator or of NVTX: copies a buffer from a pool to the
/// host.
int read_pooled_buffer();
