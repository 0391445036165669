// CUDA's atomics and fences.
#pragma once

#include <gridstride/emulator/block.hpp>

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace gridstride::detail::emulator {

template <class T>
std::uint64_t bits_of(T value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  return bits;
}

/// Replaces `*address` by `update(*address)` and returns the old value. An update that changes
/// nothing is how a spin loop looks, so the thread then yields.
template <class T, class F>
T atomic_update(T* address, T operand, F update) {
  T seen;
  T next;
  __atomic_load(address, &seen, __ATOMIC_RELAXED);
  do {
    next = update(seen);
  } while (
      !__atomic_compare_exchange(address, &seen, &next, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED));
  block::current().note_atomic();
  if (bits_of(seen) == bits_of(next)) {
    block::current().poll(reinterpret_cast<std::uintptr_t>(address), bits_of(operand));
  } else {
    block::current().note_progress();
  }
  return seen;
}

/// Integers wrap on a GPU, signed or not.
template <class T>
T wrapping_add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    __builtin_add_overflow(a, b, &a);
    return a;
  } else {
    return a + b;
  }
}

}  // namespace gridstride::detail::emulator

#define GRIDSTRIDE_DETAIL_ATOMIC(name, result)                                                   \
  template <class T>                                                                             \
  T name(T* address, std::type_identity_t<T> value) {                                            \
    using namespace gridstride::detail::emulator;                                                \
    return atomic_update(address, value, [&]([[maybe_unused]] T old) -> T { return (result); }); \
  }

GRIDSTRIDE_DETAIL_ATOMIC(atomicAdd, wrapping_add(old, value))
GRIDSTRIDE_DETAIL_ATOMIC(atomicSub, wrapping_add(wrapping_add<T>(old, ~value), T{1}))
GRIDSTRIDE_DETAIL_ATOMIC(atomicExch, value)
GRIDSTRIDE_DETAIL_ATOMIC(atomicMin, value < old ? value : old)
GRIDSTRIDE_DETAIL_ATOMIC(atomicMax, value > old ? value : old)
GRIDSTRIDE_DETAIL_ATOMIC(atomicAnd, (old & value))
GRIDSTRIDE_DETAIL_ATOMIC(atomicOr, (old | value))
GRIDSTRIDE_DETAIL_ATOMIC(atomicXor, (old ^ value))
GRIDSTRIDE_DETAIL_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
GRIDSTRIDE_DETAIL_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

#undef GRIDSTRIDE_DETAIL_ATOMIC

template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return gridstride::detail::emulator::atomic_update(
      address, value, [&](T old) -> T { return old == expected ? value : old; });
}

// A block's threads share a host thread, and the atomics above order everything else.
inline void __threadfence() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

inline void __nanosleep(unsigned /*nanoseconds*/) {
  gridstride::detail::emulator::block& owner = gridstride::detail::emulator::block::current();
  const auto [address, operand] = owner.self().last_poll;
  owner.poll(address, operand);
}

[[noreturn]] inline void __trap() { gridstride::detail::emulator::block::current().fail("__trap"); }
