// CUDA's atomics and fences.
#pragma once

#include <gridstride/emulator/collectives.hpp>
#include <gridstride/emulator/detail/observer.hpp>
#include <gridstride/emulator/detail/this_thread.hpp>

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
GRIDSTRIDE_DETAIL_AT_CALLER T
atomic_update(T* address, const T& operand, scope reach, F update,
              observer::operation what = observer::operation::update) {
  using word = std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  static_assert(sizeof(T) == sizeof(word), "an atomic has 2, 4 or 8 bytes");
  const bool publishes = this_thread::begin_atomic(address, sizeof(T), reach);
  if (is_checked()) observer::atomic(address, sizeof(T), reach, what);
  const acting_as built_in(observer::actor::emulator);
  auto* const cell = reinterpret_cast<word*>(address);
  word seen = __atomic_load_n(cell, __ATOMIC_RELAXED);
  word next = 0;
  T old = operand;
  do {
    std::memcpy(static_cast<void*>(&old), &seen, sizeof(T));
    next = static_cast<word>(bits_of<T>(update(old)));
  } while (publishes ? !__atomic_compare_exchange_n(cell, &seen, next, false, __ATOMIC_ACQ_REL,
                                                    __ATOMIC_RELAXED)
                     : !__atomic_compare_exchange_n(cell, &seen, next, false, __ATOMIC_ACQUIRE,
                                                    __ATOMIC_RELAXED));
  this_thread::end_atomic(address, bits_of(operand), seen != next);
  return old;
}

template <class T>
T atomic_sum(T a, T b) {
  if constexpr (std::is_integral_v<T>) return wrapping_add(a, b);
  else if constexpr (std::is_floating_point_v<T>) return a + b;
  else if constexpr (sizeof(T) == 2) return __hadd(a, b);
  else return __hadd2(a, b);
}

template <class T>
GRIDSTRIDE_DETAIL_AT_CALLER T compare_and_swap(T* address, T expected, T value, scope reach) {
  return atomic_update(
      address, value, reach, [&](T old) -> T { return old == expected ? value : old; },
      observer::operation::compare_and_swap);
}

namespace builtins {

#define GRIDSTRIDE_DETAIL_SCOPED_ATOMIC(name, reach, what, result)                           \
  template <class T>                                                                         \
  GRIDSTRIDE_DETAIL_AT_CALLER T name(T* address, exactly<T> value) {                         \
    return atomic_update(                                                                    \
        address, value, scope::reach, [&]([[maybe_unused]] T old) -> T { return (result); }, \
        observer::operation::what);                                                          \
  }
#define GRIDSTRIDE_DETAIL_ATOMIC(name, what, result)                 \
  GRIDSTRIDE_DETAIL_SCOPED_ATOMIC(name, device, what, result)        \
  GRIDSTRIDE_DETAIL_SCOPED_ATOMIC(name##_block, block, what, result) \
  GRIDSTRIDE_DETAIL_SCOPED_ATOMIC(name##_system, device, what, result)

GRIDSTRIDE_DETAIL_ATOMIC(atomicAdd, update, atomic_sum(old, value))
GRIDSTRIDE_DETAIL_ATOMIC(atomicSub, update, wrapping_add(wrapping_add<T>(old, ~value), T{1}))
GRIDSTRIDE_DETAIL_ATOMIC(atomicExch, exchange, value)
GRIDSTRIDE_DETAIL_ATOMIC(atomicMin, update, value < old ? value : old)
GRIDSTRIDE_DETAIL_ATOMIC(atomicMax, update, value > old ? value : old)
GRIDSTRIDE_DETAIL_ATOMIC(atomicAnd, update, (old & value))
GRIDSTRIDE_DETAIL_ATOMIC(atomicOr, update, (old | value))
GRIDSTRIDE_DETAIL_ATOMIC(atomicXor, update, (old ^ value))
GRIDSTRIDE_DETAIL_ATOMIC(atomicInc, update, old >= value ? 0 : old + 1)
GRIDSTRIDE_DETAIL_ATOMIC(atomicDec, update, old == 0 || old > value ? value : old - 1)

#undef GRIDSTRIDE_DETAIL_ATOMIC
#undef GRIDSTRIDE_DETAIL_SCOPED_ATOMIC

template <class T>
GRIDSTRIDE_DETAIL_AT_CALLER T atomicCAS(T* address, exactly<T> expected, exactly<T> value) {
  return compare_and_swap(address, expected, value, scope::device);
}

template <class T>
GRIDSTRIDE_DETAIL_AT_CALLER T atomicCAS_block(T* address, exactly<T> expected, exactly<T> value) {
  return compare_and_swap(address, expected, value, scope::block);
}

template <class T>
GRIDSTRIDE_DETAIL_AT_CALLER T atomicCAS_system(T* address, exactly<T> expected, exactly<T> value) {
  return atomicCAS(address, expected, value);
}

inline void __threadfence() { this_thread::fence(scope::device); }
inline void __threadfence_block() { this_thread::fence(scope::block); }
inline void __threadfence_system() { this_thread::fence(scope::device); }

inline void __nanosleep(unsigned /*nanoseconds*/) { this_thread::sleep(); }

}  // namespace builtins
}  // namespace gridstride::detail::emulator
