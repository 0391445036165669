// Hopper's tensor-core instructions, which a warpgroup of four warps issues together.
#pragma once

#include <gridstride/arch/cluster.cuh>
#include <gridstride/arch/memory.cuh>
#include <gridstride/arch/mma.cuh>
#include <gridstride/arch/target.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail::arch {

inline constexpr int warpgroup_size = 128;

/// Gives up this warpgroup's registers above `Count` a thread.
template <int Count>
__device__ __forceinline__ void release_registers() {
  GRIDSTRIDE_DETAIL_HOPPER_ASM("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

/// Waits until this warpgroup can have `Count` registers a thread.
template <int Count>
__device__ __forceinline__ void claim_registers() {
  GRIDSTRIDE_DETAIL_HOPPER_ASM("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

/// Describes an operand in shared memory with the 128-byte swizzle. An MN-major one is in strips of
/// `StripBytes`.
template <bool KMajor, int StripBytes = 64 * 128>
__device__ __forceinline__ std::uint64_t wgmma_descriptor(const void* shared) {
  constexpr std::uint64_t between_strips = KMajor ? 16 : StripBytes;
  constexpr std::uint64_t between_eight_rows = 8 * 128;
  constexpr std::uint64_t swizzle_128 = 1;
  std::uint32_t address = shared_address(shared);
  GRIDSTRIDE_DETAIL_HOPPER_MODEL(address = emulator::hopper::descriptor_address(shared));
  return (address & 0x3ffffU) >> 4 | between_strips >> 4 << 16 | between_eight_rows >> 4 << 32 |
         swizzle_128 << 62;
}

/// The descriptor of what lies `bytes` further on. The address never carries out of its field.
__device__ __forceinline__ std::uint64_t advanced(std::uint64_t descriptor, int bytes) {
  return descriptor >> 32 << 32 |
         (static_cast<std::uint32_t>(descriptor) + static_cast<std::uint32_t>(bytes >> 4));
}

/// Tells the emulator that this block's `wgmma` may read rows of A that belong to something else,
/// and that their results are discarded. It then checks no read of A.
__device__ __forceinline__ void allow_stray_rows() {
  GRIDSTRIDE_DETAIL_HOPPER_MODEL(emulator::hopper::allow_stray_rows());
}

/// Comes before a run of `wgmma`.
__device__ __forceinline__ void wgmma_fence([[maybe_unused]] call_site where = {}) {
  GRIDSTRIDE_DETAIL_HOPPER_ASM("wgmma.fence.sync.aligned;" ::: "memory");
  GRIDSTRIDE_DETAIL_HOPPER_MODEL(emulator::hopper::wgmma_fence(where));
}

/// Makes a group of that run.
__device__ __forceinline__ void wgmma_commit() {
  GRIDSTRIDE_DETAIL_HOPPER_ASM("wgmma.commit_group.sync.aligned;" ::: "memory");
  GRIDSTRIDE_DETAIL_HOPPER_MODEL(emulator::hopper::wgmma_commit());
}

/// Waits until at most `Pending` groups are unfinished.
template <int Pending>
__device__ __forceinline__ void wgmma_wait([[maybe_unused]] call_site where = {}) {
  GRIDSTRIDE_DETAIL_HOPPER_ASM("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
  GRIDSTRIDE_DETAIL_HOPPER_MODEL(emulator::hopper::wgmma_wait(Pending, where));
}

#define GRIDSTRIDE_DETAIL_FOUR(i) "+r"(d[i]), "+r"(d[(i) + 1]), "+r"(d[(i) + 2]), "+r"(d[(i) + 3])

/// Keeps the compiler from moving uses of `Count` registers across this point; it cannot see that
/// `wgmma` is still using them.
template <int Count>
  requires(Count % 4 == 0)
__device__ __forceinline__ void fence_operands([[maybe_unused]] std::uint32_t* d) {
  GRIDSTRIDE_UNROLL
  for (int i = 0; has_wgmma && i < Count; i += 4)
    GRIDSTRIDE_DETAIL_HOPPER_ASM("" : GRIDSTRIDE_DETAIL_FOUR(i)::"memory");
}

/// Comes before a loop whose first `wgmma` overwrites `Count` accumulators. If they have no value
/// yet, CUDA 12's ptxas makes every `wgmma` wait for the one before.
template <int Count>
__device__ __forceinline__ void define_operands([[maybe_unused]] std::uint32_t* d) {
#if CUDART_VERSION < 13000
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < Count; ++i) d[i] = 0;
  fence_operands<Count>(d);
#endif
}

/// Whether `wgmma` of `T` is wrapped for this N.
template <class T, int N>
concept wgmma_width = N <= 256 && N % (mma_traits<T>::type == mma_type::s8 ? 16 : 8) == 0;

// Inline PTX has no arrays, so every accumulator is named.
// clang-format off
#define GRIDSTRIDE_DETAIL_NAMES_8 "%0, %1, %2, %3"
#define GRIDSTRIDE_DETAIL_NAMES_16 GRIDSTRIDE_DETAIL_NAMES_8 ", %4, %5, %6, %7"
#define GRIDSTRIDE_DETAIL_NAMES_24 GRIDSTRIDE_DETAIL_NAMES_16 ", %8, %9, %10, %11"
#define GRIDSTRIDE_DETAIL_NAMES_32 GRIDSTRIDE_DETAIL_NAMES_24 ", %12, %13, %14, %15"
#define GRIDSTRIDE_DETAIL_NAMES_40 GRIDSTRIDE_DETAIL_NAMES_32 ", %16, %17, %18, %19"
#define GRIDSTRIDE_DETAIL_NAMES_48 GRIDSTRIDE_DETAIL_NAMES_40 ", %20, %21, %22, %23"
#define GRIDSTRIDE_DETAIL_NAMES_56 GRIDSTRIDE_DETAIL_NAMES_48 ", %24, %25, %26, %27"
#define GRIDSTRIDE_DETAIL_NAMES_64 GRIDSTRIDE_DETAIL_NAMES_56 ", %28, %29, %30, %31"
#define GRIDSTRIDE_DETAIL_NAMES_72 GRIDSTRIDE_DETAIL_NAMES_64 ", %32, %33, %34, %35"
#define GRIDSTRIDE_DETAIL_NAMES_80 GRIDSTRIDE_DETAIL_NAMES_72 ", %36, %37, %38, %39"
#define GRIDSTRIDE_DETAIL_NAMES_88 GRIDSTRIDE_DETAIL_NAMES_80 ", %40, %41, %42, %43"
#define GRIDSTRIDE_DETAIL_NAMES_96 GRIDSTRIDE_DETAIL_NAMES_88 ", %44, %45, %46, %47"
#define GRIDSTRIDE_DETAIL_NAMES_104 GRIDSTRIDE_DETAIL_NAMES_96 ", %48, %49, %50, %51"
#define GRIDSTRIDE_DETAIL_NAMES_112 GRIDSTRIDE_DETAIL_NAMES_104 ", %52, %53, %54, %55"
#define GRIDSTRIDE_DETAIL_NAMES_120 GRIDSTRIDE_DETAIL_NAMES_112 ", %56, %57, %58, %59"
#define GRIDSTRIDE_DETAIL_NAMES_128 GRIDSTRIDE_DETAIL_NAMES_120 ", %60, %61, %62, %63"
#define GRIDSTRIDE_DETAIL_NAMES_136 GRIDSTRIDE_DETAIL_NAMES_128 ", %64, %65, %66, %67"
#define GRIDSTRIDE_DETAIL_NAMES_144 GRIDSTRIDE_DETAIL_NAMES_136 ", %68, %69, %70, %71"
#define GRIDSTRIDE_DETAIL_NAMES_152 GRIDSTRIDE_DETAIL_NAMES_144 ", %72, %73, %74, %75"
#define GRIDSTRIDE_DETAIL_NAMES_160 GRIDSTRIDE_DETAIL_NAMES_152 ", %76, %77, %78, %79"
#define GRIDSTRIDE_DETAIL_NAMES_168 GRIDSTRIDE_DETAIL_NAMES_160 ", %80, %81, %82, %83"
#define GRIDSTRIDE_DETAIL_NAMES_176 GRIDSTRIDE_DETAIL_NAMES_168 ", %84, %85, %86, %87"
#define GRIDSTRIDE_DETAIL_NAMES_184 GRIDSTRIDE_DETAIL_NAMES_176 ", %88, %89, %90, %91"
#define GRIDSTRIDE_DETAIL_NAMES_192 GRIDSTRIDE_DETAIL_NAMES_184 ", %92, %93, %94, %95"
#define GRIDSTRIDE_DETAIL_NAMES_200 GRIDSTRIDE_DETAIL_NAMES_192 ", %96, %97, %98, %99"
#define GRIDSTRIDE_DETAIL_NAMES_208 GRIDSTRIDE_DETAIL_NAMES_200 ", %100, %101, %102, %103"
#define GRIDSTRIDE_DETAIL_NAMES_216 GRIDSTRIDE_DETAIL_NAMES_208 ", %104, %105, %106, %107"
#define GRIDSTRIDE_DETAIL_NAMES_224 GRIDSTRIDE_DETAIL_NAMES_216 ", %108, %109, %110, %111"
#define GRIDSTRIDE_DETAIL_NAMES_232 GRIDSTRIDE_DETAIL_NAMES_224 ", %112, %113, %114, %115"
#define GRIDSTRIDE_DETAIL_NAMES_240 GRIDSTRIDE_DETAIL_NAMES_232 ", %116, %117, %118, %119"
#define GRIDSTRIDE_DETAIL_NAMES_248 GRIDSTRIDE_DETAIL_NAMES_240 ", %120, %121, %122, %123"
#define GRIDSTRIDE_DETAIL_NAMES_256 GRIDSTRIDE_DETAIL_NAMES_248 ", %124, %125, %126, %127"

#define GRIDSTRIDE_DETAIL_REGISTERS_8 GRIDSTRIDE_DETAIL_FOUR(0)
#define GRIDSTRIDE_DETAIL_REGISTERS_16 GRIDSTRIDE_DETAIL_REGISTERS_8, GRIDSTRIDE_DETAIL_FOUR(4)
#define GRIDSTRIDE_DETAIL_REGISTERS_24 GRIDSTRIDE_DETAIL_REGISTERS_16, GRIDSTRIDE_DETAIL_FOUR(8)
#define GRIDSTRIDE_DETAIL_REGISTERS_32 GRIDSTRIDE_DETAIL_REGISTERS_24, GRIDSTRIDE_DETAIL_FOUR(12)
#define GRIDSTRIDE_DETAIL_REGISTERS_40 GRIDSTRIDE_DETAIL_REGISTERS_32, GRIDSTRIDE_DETAIL_FOUR(16)
#define GRIDSTRIDE_DETAIL_REGISTERS_48 GRIDSTRIDE_DETAIL_REGISTERS_40, GRIDSTRIDE_DETAIL_FOUR(20)
#define GRIDSTRIDE_DETAIL_REGISTERS_56 GRIDSTRIDE_DETAIL_REGISTERS_48, GRIDSTRIDE_DETAIL_FOUR(24)
#define GRIDSTRIDE_DETAIL_REGISTERS_64 GRIDSTRIDE_DETAIL_REGISTERS_56, GRIDSTRIDE_DETAIL_FOUR(28)
#define GRIDSTRIDE_DETAIL_REGISTERS_72 GRIDSTRIDE_DETAIL_REGISTERS_64, GRIDSTRIDE_DETAIL_FOUR(32)
#define GRIDSTRIDE_DETAIL_REGISTERS_80 GRIDSTRIDE_DETAIL_REGISTERS_72, GRIDSTRIDE_DETAIL_FOUR(36)
#define GRIDSTRIDE_DETAIL_REGISTERS_88 GRIDSTRIDE_DETAIL_REGISTERS_80, GRIDSTRIDE_DETAIL_FOUR(40)
#define GRIDSTRIDE_DETAIL_REGISTERS_96 GRIDSTRIDE_DETAIL_REGISTERS_88, GRIDSTRIDE_DETAIL_FOUR(44)
#define GRIDSTRIDE_DETAIL_REGISTERS_104 GRIDSTRIDE_DETAIL_REGISTERS_96, GRIDSTRIDE_DETAIL_FOUR(48)
#define GRIDSTRIDE_DETAIL_REGISTERS_112 GRIDSTRIDE_DETAIL_REGISTERS_104, GRIDSTRIDE_DETAIL_FOUR(52)
#define GRIDSTRIDE_DETAIL_REGISTERS_120 GRIDSTRIDE_DETAIL_REGISTERS_112, GRIDSTRIDE_DETAIL_FOUR(56)
#define GRIDSTRIDE_DETAIL_REGISTERS_128 GRIDSTRIDE_DETAIL_REGISTERS_120, GRIDSTRIDE_DETAIL_FOUR(60)
#define GRIDSTRIDE_DETAIL_REGISTERS_136 GRIDSTRIDE_DETAIL_REGISTERS_128, GRIDSTRIDE_DETAIL_FOUR(64)
#define GRIDSTRIDE_DETAIL_REGISTERS_144 GRIDSTRIDE_DETAIL_REGISTERS_136, GRIDSTRIDE_DETAIL_FOUR(68)
#define GRIDSTRIDE_DETAIL_REGISTERS_152 GRIDSTRIDE_DETAIL_REGISTERS_144, GRIDSTRIDE_DETAIL_FOUR(72)
#define GRIDSTRIDE_DETAIL_REGISTERS_160 GRIDSTRIDE_DETAIL_REGISTERS_152, GRIDSTRIDE_DETAIL_FOUR(76)
#define GRIDSTRIDE_DETAIL_REGISTERS_168 GRIDSTRIDE_DETAIL_REGISTERS_160, GRIDSTRIDE_DETAIL_FOUR(80)
#define GRIDSTRIDE_DETAIL_REGISTERS_176 GRIDSTRIDE_DETAIL_REGISTERS_168, GRIDSTRIDE_DETAIL_FOUR(84)
#define GRIDSTRIDE_DETAIL_REGISTERS_184 GRIDSTRIDE_DETAIL_REGISTERS_176, GRIDSTRIDE_DETAIL_FOUR(88)
#define GRIDSTRIDE_DETAIL_REGISTERS_192 GRIDSTRIDE_DETAIL_REGISTERS_184, GRIDSTRIDE_DETAIL_FOUR(92)
#define GRIDSTRIDE_DETAIL_REGISTERS_200 GRIDSTRIDE_DETAIL_REGISTERS_192, GRIDSTRIDE_DETAIL_FOUR(96)
#define GRIDSTRIDE_DETAIL_REGISTERS_208 GRIDSTRIDE_DETAIL_REGISTERS_200, GRIDSTRIDE_DETAIL_FOUR(100)
#define GRIDSTRIDE_DETAIL_REGISTERS_216 GRIDSTRIDE_DETAIL_REGISTERS_208, GRIDSTRIDE_DETAIL_FOUR(104)
#define GRIDSTRIDE_DETAIL_REGISTERS_224 GRIDSTRIDE_DETAIL_REGISTERS_216, GRIDSTRIDE_DETAIL_FOUR(108)
#define GRIDSTRIDE_DETAIL_REGISTERS_232 GRIDSTRIDE_DETAIL_REGISTERS_224, GRIDSTRIDE_DETAIL_FOUR(112)
#define GRIDSTRIDE_DETAIL_REGISTERS_240 GRIDSTRIDE_DETAIL_REGISTERS_232, GRIDSTRIDE_DETAIL_FOUR(116)
#define GRIDSTRIDE_DETAIL_REGISTERS_248 GRIDSTRIDE_DETAIL_REGISTERS_240, GRIDSTRIDE_DETAIL_FOUR(120)
#define GRIDSTRIDE_DETAIL_REGISTERS_256 GRIDSTRIDE_DETAIL_REGISTERS_248, GRIDSTRIDE_DETAIL_FOUR(124)

// Each N, and the names of the eleven operands that follow its accumulators.
#define GRIDSTRIDE_DETAIL_FOR_EACH_N(X) \
  X(8, "%4", "%5", "%6", "%7", "%8", "%9", "%10", "%11", "%12", "%13", "%14") \
  X(16, "%8", "%9", "%10", "%11", "%12", "%13", "%14", "%15", "%16", "%17", "%18") \
  X(24, "%12", "%13", "%14", "%15", "%16", "%17", "%18", "%19", "%20", "%21", "%22") \
  X(32, "%16", "%17", "%18", "%19", "%20", "%21", "%22", "%23", "%24", "%25", "%26") \
  X(40, "%20", "%21", "%22", "%23", "%24", "%25", "%26", "%27", "%28", "%29", "%30") \
  X(48, "%24", "%25", "%26", "%27", "%28", "%29", "%30", "%31", "%32", "%33", "%34") \
  X(56, "%28", "%29", "%30", "%31", "%32", "%33", "%34", "%35", "%36", "%37", "%38") \
  X(64, "%32", "%33", "%34", "%35", "%36", "%37", "%38", "%39", "%40", "%41", "%42") \
  X(72, "%36", "%37", "%38", "%39", "%40", "%41", "%42", "%43", "%44", "%45", "%46") \
  X(80, "%40", "%41", "%42", "%43", "%44", "%45", "%46", "%47", "%48", "%49", "%50") \
  X(88, "%44", "%45", "%46", "%47", "%48", "%49", "%50", "%51", "%52", "%53", "%54") \
  X(96, "%48", "%49", "%50", "%51", "%52", "%53", "%54", "%55", "%56", "%57", "%58") \
  X(104, "%52", "%53", "%54", "%55", "%56", "%57", "%58", "%59", "%60", "%61", "%62") \
  X(112, "%56", "%57", "%58", "%59", "%60", "%61", "%62", "%63", "%64", "%65", "%66") \
  X(120, "%60", "%61", "%62", "%63", "%64", "%65", "%66", "%67", "%68", "%69", "%70") \
  X(128, "%64", "%65", "%66", "%67", "%68", "%69", "%70", "%71", "%72", "%73", "%74") \
  X(136, "%68", "%69", "%70", "%71", "%72", "%73", "%74", "%75", "%76", "%77", "%78") \
  X(144, "%72", "%73", "%74", "%75", "%76", "%77", "%78", "%79", "%80", "%81", "%82") \
  X(152, "%76", "%77", "%78", "%79", "%80", "%81", "%82", "%83", "%84", "%85", "%86") \
  X(160, "%80", "%81", "%82", "%83", "%84", "%85", "%86", "%87", "%88", "%89", "%90") \
  X(168, "%84", "%85", "%86", "%87", "%88", "%89", "%90", "%91", "%92", "%93", "%94") \
  X(176, "%88", "%89", "%90", "%91", "%92", "%93", "%94", "%95", "%96", "%97", "%98") \
  X(184, "%92", "%93", "%94", "%95", "%96", "%97", "%98", "%99", "%100", "%101", "%102") \
  X(192, "%96", "%97", "%98", "%99", "%100", "%101", "%102", "%103", "%104", "%105", "%106") \
  X(200, "%100", "%101", "%102", "%103", "%104", "%105", "%106", "%107", "%108", "%109", "%110") \
  X(208, "%104", "%105", "%106", "%107", "%108", "%109", "%110", "%111", "%112", "%113", "%114") \
  X(216, "%108", "%109", "%110", "%111", "%112", "%113", "%114", "%115", "%116", "%117", "%118") \
  X(224, "%112", "%113", "%114", "%115", "%116", "%117", "%118", "%119", "%120", "%121", "%122") \
  X(232, "%116", "%117", "%118", "%119", "%120", "%121", "%122", "%123", "%124", "%125", "%126") \
  X(240, "%120", "%121", "%122", "%123", "%124", "%125", "%126", "%127", "%128", "%129", "%130") \
  X(248, "%124", "%125", "%126", "%127", "%128", "%129", "%130", "%131", "%132", "%133", "%134") \
  X(256, "%128", "%129", "%130", "%131", "%132", "%133", "%134", "%135", "%136", "%137", "%138")

#define GRIDSTRIDE_DETAIL_WGMMA(n, form, operands, keep, rest, ...)                           \
  GRIDSTRIDE_DETAIL_HOPPER_ASM(                                                               \
      "{ .reg .pred p; setp.ne.b32 p, " keep ", 0; wgmma.mma_async.sync.aligned.m64n" #n form \
      " {" GRIDSTRIDE_DETAIL_NAMES_##n "}, " operands ", p" rest "; }"                        \
      : GRIDSTRIDE_DETAIL_REGISTERS_##n                                                       \
      : __VA_ARGS__)

// The digits in the names of the two 8-bit floats are the last four operands.
#define GRIDSTRIDE_DETAIL_WGMMA_OF_TYPE(n, operands, keep, transposes, ea, ma, eb, mb, ...)                 \
  if constexpr (mma_traits<T>::type == mma_type::f16)                                                       \
    GRIDSTRIDE_DETAIL_WGMMA(n, "k16.f32.f16.f16", operands, keep, ", 1, 1, " transposes, __VA_ARGS__);      \
  else if constexpr (mma_traits<T>::type == mma_type::bf16)                                                 \
    GRIDSTRIDE_DETAIL_WGMMA(n, "k16.f32.bf16.bf16", operands, keep, ", 1, 1, " transposes, __VA_ARGS__);    \
  else if constexpr (mma_traits<T>::type == mma_type::tf32)                                                 \
    GRIDSTRIDE_DETAIL_WGMMA(n, "k8.f32.tf32.tf32", operands, keep, ", 1, 1", __VA_ARGS__);                  \
  else if constexpr (mma_traits<T>::type == mma_type::s8)                                                   \
    GRIDSTRIDE_DETAIL_WGMMA(n, "k32.s32.s8.s8", operands, keep, "", __VA_ARGS__);                           \
  else if constexpr (float8<T>)                                                                             \
    GRIDSTRIDE_DETAIL_WGMMA(n, "k32.f32.e" ea "m" ma ".e" eb "m" mb, operands, keep, ", 1, 1", __VA_ARGS__, \
                            GRIDSTRIDE_DETAIL_DIGITS(T), GRIDSTRIDE_DETAIL_DIGITS(U));                      \
  else static_assert(sizeof(T) == 0, "gridstride: wgmma has no instruction for this type");

#define GRIDSTRIDE_DETAIL_DIGITS(T)                                                    \
  "n"(exponent_bits<mma_traits<T>::type>), "n"(7 - exponent_bits<mma_traits<T>::type>)

#define GRIDSTRIDE_DETAIL_INSTRUCTIONS(n, o0, o1, o2, o3, o4, o5, o6, o7, o8, o9, o10)                                           \
  template <>                                                                                                                    \
  struct wgmma_instructions<n> {                                                                                                 \
    template <class T, class U, bool AKMajor, bool BKMajor>                                                                      \
    __device__ __forceinline__ static void from_shared(std::uint32_t* d, std::uint64_t a, std::uint64_t b, int keep) {           \
      GRIDSTRIDE_DETAIL_WGMMA_OF_TYPE(n, o0 ", " o1, o2, o3 ", " o4, o5, o6, o7, o8,                                             \
                                      "l"(a), "l"(b), "r"(keep), "n"(int{!AKMajor}), "n"(int{!BKMajor}))                         \
    }                                                                                                                            \
    template <class T, class U, bool BKMajor>                                                                                    \
    __device__ __forceinline__ static void from_registers(std::uint32_t* d, const std::uint32_t* a, std::uint64_t b, int keep) { \
      GRIDSTRIDE_DETAIL_WGMMA_OF_TYPE(n, "{" o0 ", " o1 ", " o2 ", " o3 "}, " o4, o5, o6, o7, o8, o9, o10,                       \
                                      "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(keep), "n"(int{!BKMajor}))         \
    }                                                                                                                            \
  };

// clang-format on

/// Each N has a class of its own, since nvcc reads all of a template again for each instance.
template <int N>
struct wgmma_instructions;

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
GRIDSTRIDE_DETAIL_FOR_EACH_N(GRIDSTRIDE_DETAIL_INSTRUCTIONS)
#endif

/// Starts `d = a b`, or `d += a b` if `accumulate`, where `a` has 64 rows and `b` `N` columns, each
/// of 32 bytes of `T`. Warp `w` gets rows `16w` on, and each four of `d` are as for `mma`.
/// `b` holds `U`, which differs from `T` only between 8-bit floats.
template <mma_input T, int N, bool AKMajor, bool BKMajor, mma_input U = T>
  requires(wgmma_width<T, N> && (mma_traits<T>::takes_mn_major || (AKMajor && BKMajor)))
__device__ __forceinline__ void wgmma([[maybe_unused]] std::uint32_t* d,
                                      [[maybe_unused]] std::uint64_t a,
                                      [[maybe_unused]] std::uint64_t b,
                                      [[maybe_unused]] bool accumulate) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  wgmma_instructions<N>::template from_shared<T, U, AKMajor, BKMajor>(d, a, b, accumulate);
#endif
  GRIDSTRIDE_DETAIL_HOPPER_MODEL(emulator::hopper::wgmma(
      {modelled_type<T>, modelled_type<U>, N, {a, AKMajor}, {b, BKMajor}, accumulate}, d, nullptr));
}

/// The same with each warp's rows of `a` in four registers, as for `mma`. Those must not change
/// until the instruction has finished.
template <mma_input T, int N, bool BKMajor, mma_input U = T>
  requires(wgmma_width<T, N> && (mma_traits<T>::takes_mn_major || BKMajor))
__device__ __forceinline__ void wgmma_from_registers([[maybe_unused]] std::uint32_t* d,
                                                     [[maybe_unused]] const std::uint32_t* a,
                                                     [[maybe_unused]] std::uint64_t b,
                                                     [[maybe_unused]] bool accumulate) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  wgmma_instructions<N>::template from_registers<T, U, BKMajor>(d, a, b, accumulate);
#endif
  GRIDSTRIDE_DETAIL_HOPPER_MODEL(emulator::hopper::wgmma(
      {modelled_type<T>, modelled_type<U>, N, {}, {b, BKMajor}, accumulate}, d, a));
}

}  // namespace gridstride::detail::arch
