// CUDA's atomics and fences.
#pragma once

#include <gridstride/emulator/collectives.hpp>
#include <gridstride/emulator/detail/block.hpp>

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace gridstride::detail::emulator {

/// Replaces `*address` by `update(*address)` and returns the old value. An update that changes
/// nothing is how a spin loop looks, so the thread then yields.
///
/// It publishes earlier writes only once the block has made a fence, so ThreadSanitizer reports a
/// fence that is missing.
template <class T, class F>
T atomic_update(T* address, const T& operand, F update) {
  using word = std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  static_assert(sizeof(T) == sizeof(word), "an atomic has 2, 4 or 8 bytes");
  require_aligned(address, sizeof(T));
  block& owner = block::current();
  auto* const cell = reinterpret_cast<word*>(address);
  word seen = __atomic_load_n(cell, __ATOMIC_RELAXED);
  word next = 0;
  T old = operand;
  do {
    std::memcpy(static_cast<void*>(&old), &seen, sizeof(T));
    next = static_cast<word>(bits_of<T>(update(old)));
  } while (owner.has_fenced() ? !__atomic_compare_exchange_n(cell, &seen, next, false,
                                                             __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)
                              : !__atomic_compare_exchange_n(cell, &seen, next, false,
                                                             __ATOMIC_ACQUIRE, __ATOMIC_RELAXED));
  owner.note_atomic(seen != next);
  if (seen == next) owner.poll(reinterpret_cast<std::uintptr_t>(address), bits_of(operand));
  return old;
}

template <class T>
T atomic_sum(T a, T b) {
  if constexpr (std::is_integral_v<T>) return wrapping_add(a, b);
  else if constexpr (std::is_floating_point_v<T>) return a + b;
  else if constexpr (sizeof(T) == 2) return __hadd(a, b);
  else return __hadd2(a, b);
}

namespace builtins {

// Every scope is that of the system here.
#define GRIDSTRIDE_DETAIL_SCOPED_ATOMIC(name, result)                                            \
  template <class T>                                                                             \
  T name(T* address, std::type_identity_t<T> value) {                                            \
    return atomic_update(address, value, [&]([[maybe_unused]] T old) -> T { return (result); }); \
  }
#define GRIDSTRIDE_DETAIL_ATOMIC(name, result)          \
  GRIDSTRIDE_DETAIL_SCOPED_ATOMIC(name, result)         \
  GRIDSTRIDE_DETAIL_SCOPED_ATOMIC(name##_block, result) \
  GRIDSTRIDE_DETAIL_SCOPED_ATOMIC(name##_system, result)

GRIDSTRIDE_DETAIL_ATOMIC(atomicAdd, atomic_sum(old, value))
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
#undef GRIDSTRIDE_DETAIL_SCOPED_ATOMIC

template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return atomic_update(address, value, [&](T old) -> T { return old == expected ? value : old; });
}

template <class T>
T atomicCAS_block(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return atomicCAS(address, expected, value);
}

template <class T>
T atomicCAS_system(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return atomicCAS(address, expected, value);
}

inline void __threadfence() {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  block::current().note_fence();
}
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

inline void __nanosleep(unsigned /*nanoseconds*/) {
  block& owner = block::current();
  const auto [address, operand] = owner.self().last_poll;
  owner.poll(address, operand);
}

}  // namespace builtins
}  // namespace gridstride::detail::emulator
