// CUDA's barriers, shuffles and votes.
#pragma once

#include <gridstride/emulator/block.hpp>

#include <cstdint>
#include <cstring>

namespace gridstride::detail::emulator {

/// The `value` of lane `source`. CUDA leaves that undefined for a lane outside the mask, so such a
/// read gives a pattern that no test expects.
template <class T>
T shuffle(const char* operation, unsigned mask, T value, int source, int width) {
  static_assert(sizeof(T) <= sizeof(std::uint64_t), "a shuffle moves at most 8 bytes");
  block& owner = block::current();
  if (width < 1 || width > warpSize || (width & (width - 1)) != 0) {
    owner.fail(std::string(operation) + ": the width must be a power of two up to 32");
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  const lane_values& values = owner.warp_gather(operation, mask, bits);
  const bool took_part = (owner.self().mask >> source & 1U) != 0;
  bits = took_part ? values[static_cast<std::size_t>(source)] : 0xdbdbdbdbdbdbdbdbU;
  std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

inline unsigned ballot(const char* operation, unsigned mask, bool predicate) {
  block& owner = block::current();
  const lane_values& votes = owner.warp_gather(operation, mask, predicate ? 1 : 0);
  unsigned result = 0;
  for (unsigned i = 0; i < votes.size(); ++i) result |= static_cast<unsigned>(votes[i] & 1U) << i;
  return result & owner.self().mask;
}

inline int lane() { return block::current().lane(); }

}  // namespace gridstride::detail::emulator

inline void __syncthreads() {
  gridstride::detail::emulator::block::current().barrier("__syncthreads", false);
}

inline int __syncthreads_count(int predicate) {
  return gridstride::detail::emulator::block::current().barrier("__syncthreads_count",
                                                                predicate != 0);
}

inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0 ? 1 : 0; }

inline int __syncthreads_and(int predicate) {
  return __syncthreads_count(predicate == 0 ? 1 : 0) == 0 ? 1 : 0;
}

inline void __syncwarp(unsigned mask = ~0U) {
  gridstride::detail::emulator::block::current().warp_gather("__syncwarp", mask, 0);
}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  namespace emulator = gridstride::detail::emulator;
  const int from = (emulator::lane() & -width) | (source & (width - 1));
  return emulator::shuffle("__shfl_sync", mask, value, from, width);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  namespace emulator = gridstride::detail::emulator;
  const int me = emulator::lane();
  const int from = me - static_cast<int>(delta % warpSize);
  return emulator::shuffle("__shfl_up_sync", mask, value, from >= (me & -width) ? from : me, width);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  namespace emulator = gridstride::detail::emulator;
  const int me = emulator::lane();
  const int from = me + static_cast<int>(delta % warpSize);
  const int end = (me & -width) + width;
  return emulator::shuffle("__shfl_down_sync", mask, value, from < end ? from : me, width);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = warpSize) {
  namespace emulator = gridstride::detail::emulator;
  const int me = emulator::lane();
  const int from = me ^ (lane_mask & (warpSize - 1));
  const int end = (me & -width) + width;
  return emulator::shuffle("__shfl_xor_sync", mask, value, from < end ? from : me, width);
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return gridstride::detail::emulator::ballot("__ballot_sync", mask, predicate != 0);
}

inline int __any_sync(unsigned mask, int predicate) {
  return gridstride::detail::emulator::ballot("__any_sync", mask, predicate != 0) != 0 ? 1 : 0;
}

inline int __all_sync(unsigned mask, int predicate) {
  return gridstride::detail::emulator::ballot("__all_sync", mask, predicate == 0) == 0 ? 1 : 0;
}
