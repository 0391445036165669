// A warp's tensor-core instructions, from sm_80 on.
// Lane `4g + t` holds parts of rows `g` and `g + 8`.
#pragma once

#include <gridstride/arch/half_bits.cuh>
#include <gridstride/arch/memory.cuh>
#include <gridstride/arch/mma_fp8.cuh>
#include <gridstride/arch/mma_traits.cuh>
#include <gridstride/arch/target.cuh>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/core/number.hpp>

#ifdef GRIDSTRIDE_EMULATE
#include <gridstride/emulator/detail/mma.hpp>
#endif

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace gridstride::detail::arch {

/// Loads four 8x8 matrices of 16-bit words; lane `8q + r` points to row `r` of matrix `q`. Lane
/// `4g + t` gets words `2t` and `2t + 1` of each one's row `g`, or of its column `g` if
/// `Transpose`.
template <bool Transpose>
__device__ __forceinline__ void ldmatrix(std::uint32_t (&to)[4], const void* row) {
#ifdef GRIDSTRIDE_EMULATE
  emulator::this_thread::require_aligned(row, 16);
  const auto& rows =
      emulator::this_thread::warp_gather("ldmatrix", ~0U, reinterpret_cast<std::uintptr_t>(row));
  const auto g = static_cast<std::size_t>(emulator::this_thread::lane() / 4);
  const auto t = static_cast<std::size_t>(emulator::this_thread::lane() % 4);
  for (std::size_t q = 0; q < 4; ++q) {
    const auto in_row = [&](std::size_t r) {
      return reinterpret_cast<const std::byte*>(rows[8 * q + r]);
    };
    if constexpr (Transpose) {
      to[q] = from_bytes<std::uint16_t>(in_row(2 * t) + 2 * g) |
              std::uint32_t{from_bytes<std::uint16_t>(in_row(2 * t + 1) + 2 * g)} << 16;
    } else {
      to[q] = from_bytes<std::uint32_t>(in_row(g) + 4 * t);
    }
  }
#else
  if constexpr (Transpose) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row))
                 : "memory");
  }
#endif
}

/// The reverse of `ldmatrix`, from sm_90 on.
template <bool Transpose>
__device__ __forceinline__ void stmatrix(void* row, const std::uint32_t (&from)[4]) {
#ifdef GRIDSTRIDE_EMULATE
  emulator::this_thread::require_aligned(row, 16);
  const auto& rows =
      emulator::this_thread::warp_gather("stmatrix", ~0U, reinterpret_cast<std::uintptr_t>(row));
  const auto g = static_cast<std::size_t>(emulator::this_thread::lane() / 4);
  const auto t = static_cast<std::size_t>(emulator::this_thread::lane() % 4);
  for (std::size_t i = 0; i < 8; ++i) {
    const std::size_t along = 2 * t + i % 2;
    const auto half = static_cast<std::uint16_t>(from[i / 2] >> 16 * (i % 2));
    auto* const start = reinterpret_cast<std::byte*>(rows[8 * (i / 2) + (Transpose ? along : g)]);
    memcpy(start + 2 * (Transpose ? g : along), &half, sizeof half);
  }
#else
  if constexpr (Transpose) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                     shared_address(row)),
                 "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
                 : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                     shared_address(row)),
                 "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
                 : "memory");
  }
#endif
}

/// A `float` rounded to the nearest TF32. The tensor cores would truncate it.
template <std::same_as<std::uint32_t> Bits>
__device__ __forceinline__ Bits round_to_tf32(Bits x) {
#ifdef GRIDSTRIDE_EMULATE
  require_sm80("the conversion to TF32 needs sm_80");
  return is_nan(from_bytes<float>(&x)) ? 0x7fffe000U : (x + 0x1000U) & ~0x1fffU;
#else
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(x) : "f"(__uint_as_float(x)));
  return x;
#endif
}

#ifdef GRIDSTRIDE_EMULATE
template <mma_input T>
constexpr emulator::operand_type modelled_type =
    mma_traits<T>::type == mma_type::f16    ? emulator::operand_type::f16
    : mma_traits<T>::type == mma_type::bf16 ? emulator::operand_type::bf16
    : mma_traits<T>::type == mma_type::tf32 ? emulator::operand_type::tf32
    : mma_traits<T>::type == mma_type::e4m3 ? emulator::operand_type::e4m3
    : mma_traits<T>::type == mma_type::e5m2 ? emulator::operand_type::e5m2
                                            : emulator::operand_type::s8;
#endif

/// `d += a b`, where `a` has 16 rows and `b` 8 columns, each of 32 bytes of `T`. `d[0..3]` are the
/// bits of the accumulators at row `g`, columns `2t` and `2t + 1`, and then of those at row
/// `g + 8`. `b` holds `U`, which differs from `T` only between 8-bit floats.
template <mma_input T, mma_input U = T>
  requires(!fp64_input<T>)
__device__ __forceinline__ void mma(std::uint32_t* d, const std::uint32_t (&a)[4], std::uint32_t b0,
                                    std::uint32_t b1) {
#ifdef GRIDSTRIDE_EMULATE
  require_sm80("mma needs sm_80");
  emulator::mma(modelled_type<T>, modelled_type<U>, {a, {b0, b1}, d});
#else
#define GRIDSTRIDE_DETAIL_MMA(form)                                               \
  asm volatile("mma.sync.aligned." form                                           \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                   \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  constexpr mma_type type = mma_traits<T>::type;
  if constexpr (type == mma_type::f16) GRIDSTRIDE_DETAIL_MMA("m16n8k16.row.col.f32.f16.f16.f32");
  else if constexpr (type == mma_type::bf16)
    GRIDSTRIDE_DETAIL_MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
  else if constexpr (type == mma_type::tf32)
    GRIDSTRIDE_DETAIL_MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
  else if constexpr (type == mma_type::s8) GRIDSTRIDE_DETAIL_MMA("m16n8k32.row.col.s32.s8.s8.s32");
  else if constexpr (float8<T>) mma_fp8<type, mma_traits<U>::type>(d, a, b0, b1);
  else static_assert(sizeof(T) == 0, "gridstride: mma has no instruction for this type");
#undef GRIDSTRIDE_DETAIL_MMA
#endif
}

/// Converts two accumulators into `to[0]` and `to[1]`; from float to narrower floats that is one
/// instruction.
template <class T, class Acc>
__device__ __forceinline__ void convert_pair(T* to, Acc first, Acc second) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (float8<T> && std::same_as<Acc, float> && __CUDA_ARCH__ >= 890) {
    constexpr int exponent = exponent_bits<mma_traits<T>::type>;
    std::uint16_t both;
    asm("cvt.rn.satfinite.e%3m%4x2.f32 %0, %1, %2;"
        : "=h"(both)
        : "f"(second), "f"(first), "n"(exponent), "n"(7 - exponent));
    memcpy(static_cast<void*>(to), &both, sizeof both);
  } else if constexpr (float16<T> && std::same_as<Acc, float>) {
    std::uint32_t both;
    if constexpr (std::same_as<T, __half>)
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
    else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
    memcpy(static_cast<void*>(to), &both, sizeof both);
  } else
#endif
  {
    to[0] = convert<T>(first);
    to[1] = convert<T>(second);
  }
}

}  // namespace gridstride::detail::arch
