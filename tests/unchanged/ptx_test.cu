// Inline PTX, in a program that nvcc can build too (for sm_80 or later).
#include <catch2/catch_test_macros.hpp>

#include <cstddef>
#include <cstring>

namespace {

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

/// Zeroed memory that both sides can use.
template <class T>
class managed {
 public:
  explicit managed(std::size_t count) {
    REQUIRE(cudaMallocManaged(&data_, count * sizeof(T)) == cudaSuccess);
    std::memset(static_cast<void*>(data_), 0, count * sizeof(T));
  }
  ~managed() { cudaFree(data_); }
  managed(const managed&) = delete;
  managed& operator=(const managed&) = delete;

  operator T*() const { return data_; }

 private:
  T* data_ = nullptr;
};

/// Records the checks that fail in a kernel.
struct report {
  static constexpr u32 capacity = 32;

  __device__ void expect(int line, u64 got, u64 wanted) {
    atomicAdd(&checks, 1U);
    if (got == wanted) return;
    const u32 index = atomicAdd(&failed, 1U);
    if (index < capacity) failures[index] = {line, threadIdx.x, got, wanted};
  }

  u32 checks;
  u32 failed;
  struct {
    int line;
    u32 thread;
    u64 got, wanted;
  } failures[capacity];
};

template <class... Parameters, class... Arguments>
void check(void (*kernel)(report*, Parameters...), dim3 blocks, dim3 threads, Arguments&... rest) {
  const managed<report> log(1);
  kernel<<<blocks, threads, 256>>>(log, rest...);
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  CHECK(log[0].checks > 0);
  for (u32 i = 0; i < log[0].failed && i < report::capacity; ++i) {
    const auto& failure = log[0].failures[i];
    FAIL_CHECK("line " << failure.line << ", thread " << failure.thread << std::hex << ": got 0x"
                       << failure.got << ", not 0x" << failure.wanted);
  }
}

#define EXPECT(got, wanted) log->expect(__LINE__, static_cast<u64>(got), static_cast<u64>(wanted))

// The text leaves its result in %0, whose bits should be `wanted`.
#define GIVES(T, constraint, wanted, text)            \
  {                                                   \
    T result;                                         \
    asm volatile("{" text ";}" : constraint(result)); \
    EXPECT(result, static_cast<T>(wanted));           \
  }
#define GIVES16(wanted, text) GIVES(u16, "=h", wanted, text)
#define GIVES32(wanted, text) GIVES(u32, "=r", wanted, text)
#define GIVES64(wanted, text) GIVES(u64, "=l", wanted, text)
// The text sets the predicate `p`.
#define HOLDS(wanted, text) GIVES32(wanted, ".reg .pred p, q;" text "; selp.u32 %0, 1, 0, p")
// Instructions on narrow floats take no literals, so their operands are put in `a`, `b` and `c`.
#define WITH(type, a, b, c)                                                               \
  ".reg ." #type " a, b, c; mov." #type " a, " #a "; mov." #type " b, " #b "; mov." #type \
  " c, " #c ";"

__device__ u32 shared_address(const void* pointer) {
  return static_cast<u32>(__cvta_generic_to_shared(pointer));
}

template <int N>
__device__ int plus(int x) {
  asm("add.s32 %0, %0, %1;" : "+r"(x) : "n"(N));
  return x;
}

template <bool Up>
struct direction {
  static constexpr char suffix[] = {'.', 'r', Up ? 'p' : 'm', '\0'};
};

template <bool Up>
__device__ float directed_sum(float a, float b) {
  float sum;
  asm("add%1.f32 %0, %2, %3;" : "=f"(sum) : "C"(direction<Up>::suffix), "f"(a), "f"(b));
  return sum;
}

__global__ void operands(report* log) {
  EXPECT(plus<3>(10), 13);
  EXPECT(plus<-4>(10), 6);
  EXPECT(directed_sum<true>(1, 1e-20F) > 1, true);
  EXPECT(directed_sum<false>(1, 1e-20F) == 1, true);

  u32 x = 5;
  u32 y = 7;
  asm("mov.u32 %0, %3; mov.u32 %1, %2;" : "=r"(x), "=r"(y) : "r"(x), "r"(y));
  EXPECT(x * 10 + y, 75);

  volatile int watched = 2;
  asm("shl.b32 %0, %0, 4;" : "+r"(watched));
  EXPECT(watched, 32);

  float punned = 1;
  asm("xor.b32 %0, %0, 0x80000000;" : "+r"(*reinterpret_cast<u32*>(&punned)));
  EXPECT(punned == -1, true);

  double real = 3;
  asm("fma.rn.f64 %0, %0, %1, 0.5;" : "+d"(real) : "d"(2.0));
  EXPECT(real == 6.5, true);
}

__global__ void scopes_and_branches(report* log) {
  GIVES32(55,
          ".reg .pred more; .reg .u32 r<2>; mov.u32 r0, 10; mov.u32 r1, 0;"
          "again: add.u32 r1, r1, r0; sub.u32 r0, r0, 1; setp.ne.u32 more, r0, 0; @more bra again;"
          "bra.uni done; mov.u32 r1, 0; done: mov.u32 %0, r1");
  GIVES32(1, ".reg .u32 t; mov.u32 t, 1; { .reg .u32 t; mov.u32 t, 2; } mov.u32 %0, t");
  GIVES32(4, ".reg .pred p; setp.eq.u32 p, 1, 2; mov.u32 %0, 3; @!p add.u32 %0, %0, 1; @p trap");
  GIVES32(9, ".reg .v2 .u32 v; mov.v2.u32 v, {4, 5}; add.u32 %0, v.x, v.y");
  // What the emulator lacks does no harm until it is reached.
  GIVES32(2, ".reg .pred p; setp.eq.u32 p, 1, 2; @p pmevent 1; mov.u32 %0, 2");

  // Each thread keeps its registers and its carry from one statement to another.
  const u32 me = threadIdx.x;
  u32 kept;
  u32 low;
  u32 high;
  asm volatile("{ .reg .u32 kept;");
  asm volatile("mul.lo.u32 kept, %0, 3;" ::"r"(me));
  asm volatile("add.cc.u32 %0, %1, 0xffffffff;" : "=r"(low) : "r"(me % 2));
  __syncthreads();
  asm volatile("addc.u32 %0, 0, 0;" : "=r"(high));
  asm volatile("mov.u32 %0, kept; }" : "=r"(kept));
  EXPECT(kept, me * 3);
  EXPECT(u64{high} << 32 | low, 0xffffffffULL + me % 2);
}

__global__ void special_registers(report* log) {
  const u32 rank = threadIdx.y * blockDim.x + threadIdx.x;
  const u32 bit = 1U << rank % 32;
  GIVES32(threadIdx.y, "mov.u32 %0, %%tid.y");
  GIVES32(blockDim.x, "mov.u32 %0, %%ntid.x");
  GIVES32(blockIdx.y, "mov.u32 %0, %%ctaid.y");
  GIVES64(gridDim.y, "cvt.u64.u32 %0, %%nctaid.y");
  GIVES32(rank % 32, "mov.u32 %0, %%laneid");
  GIVES32(bit, "mov.u32 %0, %%lanemask_eq");
  GIVES32(bit - 1, "mov.u32 %0, %%lanemask_lt");
  GIVES32(bit | (bit - 1), "mov.u32 %0, %%lanemask_le");
  GIVES32(~(bit - 1), "mov.u32 %0, %%lanemask_ge");
  GIVES32(~(bit | (bit - 1)), "mov.u32 %0, %%lanemask_gt");
  GIVES32(256, "mov.u32 %0, %%dynamic_smem_size");
  HOLDS(true, ".reg .u32 a, b; mov.u32 a, %%smid; mov.u32 b, %%nsmid; setp.lt.u32 p, a, b");
  HOLDS(true, ".reg .u64 a, b; mov.u64 a, %%clock64; mov.u64 b, %%clock64; setp.le.u64 p, a, b");
}

__global__ void integers(report* log) {
  GIVES32(0x80000000, "add.s32 %0, 0x7fffffff, 1");
  GIVES32(0x7fffffff, "add.sat.s32 %0, 0x7fffffff, 1");
  GIVES32(0x80000000, "sub.sat.s32 %0, -2, 0x7fffffff");
  GIVES32(0xfffffffe, "mul.hi.u32 %0, 0xffffffff, 0xffffffff");
  GIVES32(-1, "mul.hi.s32 %0, -2, 3");
  GIVES64(-6, "mul.wide.s32 %0, -2, 3");
  GIVES32(0xfffe0001, "mul.wide.u16 %0, 0xffff, 0xffff");
  GIVES64(-2, "mul.hi.u64 %0, -1, -1");
  GIVES64(0x300000001, "mad.wide.u32 %0, 0x80000000, 4, 0x100000001");
  GIVES32(0x7fffffff, "mad.hi.sat.s32 %0, 0x40000000, 16, 0x7ffffffe");
  GIVES32(-5, "mul24.lo.s32 %0, 0xffffff, 5");
  GIVES32(0x101, "mad24.hi.u32 %0, 0x1000, 0x1000, 1");
  GIVES32(-3, "div.s32 %0, -7, 2");
  GIVES32(3, "rem.u32 %0, 0xffffffff, 7");
  GIVES32(-1, "min.s32 %0, -1, 1");
  GIVES32(1, "min.u32 %0, -1, 1");
  GIVES16(5, "abs.s16 %0, -5");
  GIVES64(-5, "neg.s64 %0, 5");
  GIVES32(108, "sad.s32 %0, -3, 5, 100");
  GIVES32(100 - 4 + 3 * 2 + 2 * 3 + 255, "dp4a.s32.u32 %0, 0xff030201, 0x040203ff, 100");
  GIVES32(-4 + 2 * 3, "dp2a.hi.s32.s32 %0, 0xffff0002, 0x04030000, 0");

  GIVES32(8, "add.cc.u32 %0, -1, 1; addc.cc.u32 %0, -1, 0; addc.u32 %0, 3, 4");
  GIVES32(7, "add.cc.s32 %0, -2, 1; addc.u32 %0, 3, 4");
  GIVES64(5, "sub.cc.u64 %0, 0, 1; subc.cc.u64 %0, 0, 0; subc.u64 %0, 9, 3");
  GIVES32(0xffffffff, "mad.lo.cc.u32 %0, -1, -1, -1; madc.hi.u32 %0, -1, -1, 0");
}

__global__ void bits(report* log) {
  GIVES32(0x0ff0, "xor.b32 %0, 0xff00, 0xf0f0");
  GIVES32(1, "cnot.b32 %0, 0");
  GIVES32(0x12cd56ab,
          "lop3.b32 %0, 0xff00ff00, 0x12345678, 0xefcd89ab, (0xf0 & 0xcc) | (0x0f & 0xaa)");
  GIVES32(0, "shl.b32 %0, 1, 32");
  GIVES32(-1, "shr.s32 %0, -8, 200");
  GIVES32(0x1fffffff, "shr.u32 %0, -8, 3");
  GIVES32(0xbcdef012, "shf.l.wrap.b32 %0, 0x12345678, 0x9abcdef0, 40");
  GIVES32(0x9abcdef0, "shf.r.clamp.b32 %0, 0x12345678, 0x9abcdef0, 40");
  GIVES32(64, "popc.b64 %0, -1");
  GIVES32(32, "clz.b32 %0, 0");
  GIVES32(55, "clz.b64 %0, 256");
  GIVES32(-1, "bfind.s32 %0, -1");
  GIVES32(3, "bfind.s32 %0, -16");
  GIVES32(23, "bfind.shiftamt.u32 %0, 256");
  GIVES32(5, "fns.b32 %0, 0xaa, 2, 2");
  GIVES32(0x1e6a2c48, "brev.b32 %0, 0x12345678");
  GIVES32(0x456, "bfe.u32 %0, 0x12345678, 8, 12");
  GIVES32(-8, "bfe.s32 %0, 0x80, 4, 4");
  GIVES32(-8, "bfe.s32 %0, 0x80000000, 28, 20");
  GIVES32(0, "bfe.s32 %0, -1, 4, 0");
  GIVES32(0x123cd678, "bfi.b32 %0, 0xabcd, 0x12345678, 12, 8");
  GIVES64(0xf000000000000001, "bfi.b64 %0, 0xff, 1, 60, 8");
  GIVES32(0x70, "bmsk.wrap.b32 %0, 36, 3");
  GIVES32(0xfffffff0, "bmsk.clamp.b32 %0, 4, 40");
  GIVES32(-2, "szext.clamp.s32 %0, 0x1e, 3");
  GIVES32(0xff880011, "prmt.b32 %0, 0x44332211, 0x88776655, 0xf780");
  GIVES32(0x55443322, "prmt.b32.f4e %0, 0x44332211, 0x88776655, 1");
  GIVES32(0x77881122, "prmt.b32.b4e %0, 0x44332211, 0x88776655, 1");
  GIVES64(0x0004000300020001, "mov.b64 %0, {1, 2, 3, 4}");
  GIVES16(0x1234, "mov.b32 {_, %0}, 0x12345678");
}

__global__ void video(report* log) {
  GIVES32(0x12 + 0x5678, WITH(b32, 0x12345678, 0, 0) "vadd.u32.u32.u32 %0, a.b3, a.h0");
  GIVES32(0x11ff3344, WITH(b32, 200, 100, 0x11223344) "vadd.u32.u32.u32.sat %0.b2, a, b, c");
  GIVES32(21, WITH(b32, 64, 2, 5) "vshr.u32.u32.u32.clamp.add %0, a, b, c");
  GIVES32(3, WITH(b32, 0xff, 2, 9) "vabsdiff.s32.s32.s32.min %0, a.b0, b, c");
  GIVES32(7, WITH(b32, 0x0300, 2, 1) "vmad.u32.u32.u32 %0, a.b1, b, c");
  GIVES32(3 + 1 + 1 + 3 + 10,
          WITH(b32, 0x01020304, 0x04030201, 10) "vabsdiff4.u32.u32.u32.add %0, a, b, c");
  GIVES32(0xff030507, WITH(b32, 0xf0010203, 0x20020304, 0) "vadd4.u32.u32.u32.sat %0, a, b, c");
  GIVES32(0x0002ffff, WITH(b32, 0x0001ffff, 0x0002fffe, 0) "vmax2.s32.s32.s32 %0, a, b, c");
  GIVES32(0x01010000, WITH(b32, 0x01020304, 0x04030201, 0) "vset4.u32.u32.lt %0, a, b, c");
}

__global__ void comparisons(report* log) {
  HOLDS(true, "setp.lt.s32 p, -1, 0");
  HOLDS(false, "setp.lo.u32 p, -1, 0");
  HOLDS(false, "setp.ne.f32 p, 0f7fc00000, 1.0");
  HOLDS(true, "setp.neu.f32 p, 0f7fc00000, 1.0");
  HOLDS(true, "setp.eq.ftz.f32 p, 0f00000001, 0.0");
  HOLDS(true, "setp.gt.u32 q|p, 1, 2");
  HOLDS(false, "setp.eq.u32 q, 1, 1; setp.eq.and.u32 p, 2, 2, !q");
  HOLDS(true, "setp.eq.u32 q, 1, 1; not.pred p, q; xor.pred p, p, q");
  HOLDS(true, "testp.subnormal.f32 p, 0f00000001");
  HOLDS(false, "testp.finite.f64 p, 0d7ff0000000000000");
  GIVES32(-1, "set.le.u32.f64 %0, 1.0, 1.0");
  GIVES32(0x3f800000, "set.ne.f32.s32 %0, 1, 2");
  GIVES32(0x3c000000, WITH(b32, 0x3c004000, 0x40003c00, 0) "set.lt.f16x2.f16x2 %0, a, b");
  GIVES32(6, "slct.u32.s32 %0, 5, 6, -1");
  GIVES32(5, "slct.u32.f32 %0, 5, 6, 0f80000000");
}

__global__ void reals(report* log) {
  GIVES32(0x3f800000, "add.rn.f32 %0, 1.0, 0f33800000");  // 1 + 2^-24 is a tie
  GIVES32(0x3f800001, "add.rp.f32 %0, 1.0, 0f00000001");
  GIVES32(0x3f7fffff, "sub.rz.f32 %0, 1.0, 0f00000001");
  GIVES32(0x3f800000, "add.rp.ftz.f32 %0, 1.0, 0f00000001");
  GIVES32(0x80000000, "sub.rm.f32 %0, 1.0, 1.0");
  GIVES32(0x7f7fffff, "mul.rz.f32 %0, 0f7f000000, 4.0");
  GIVES32(0x3f800000, "mul.sat.f32 %0, 3.0, 4.0");
  GIVES32(0x3eaaaaab, "div.rn.f32 %0, 1.0, 3.0");
  GIVES32(0x3eaaaaaa, "rcp.rz.f32 %0, 3.0");
  GIVES64(0x3fd5555555555556, "div.rp.f64 %0, 1.0, 3.0");
  GIVES32(0x3fb504f4, "sqrt.rp.f32 %0, 2.0");
  // (1 + 2^-12)^2 is a tie, which an addend far too small for a double to hold must break.
  GIVES32(0x3f801001, "fma.rn.f32 %0, 0f3f800800, 0f3f800800, 0f0d800000");
  GIVES32(0x3f801000, "fma.rn.f32 %0, 0f3f800800, 0f3f800800, 0.0");
  GIVES32(0x40000000, "min.f32 %0, 0f7fc00000, 2.0");
  GIVES32(0x7fffffff, "max.NaN.f32 %0, 0f7fc00000, 2.0");
  GIVES32(0x80000000, "min.f32 %0, 0.0, 0f80000000");
  GIVES32(0xc0000000, "copysign.f32 %0, -1.0, 2.0");

  GIVES16(0x4200, WITH(b16, 0x3c00, 0x4000, 0) "add.f16 %0, a, b");
  GIVES32(0x7c000002, WITH(b32, 0x7bff0001, 0x40004000, 0) "mul.f16x2 %0, a, b");
  GIVES32(0x00004700,
          WITH(b32, 0xc0004000, 0x42004200, 0x3c003c00) "fma.rn.relu.f16x2 %0, a, b, c");
  GIVES16(0x40e0, WITH(b16, 0x4000, 0x4040, 0x3f80) "fma.rn.bf16 %0, a, b, c");

  float y;
  const auto near = [&](double wanted) { return y > wanted - 1e-3 && y < wanted + 1e-3; };
  asm("ex2.approx.ftz.f32 %0, 0.5;" : "=f"(y));
  EXPECT(near(1.41421), true);
  asm("lg2.approx.f32 %0, 10.0;" : "=f"(y));
  EXPECT(near(3.32193), true);
  asm("rsqrt.approx.f32 %0, 16.0;" : "=f"(y));
  EXPECT(near(0.25), true);
  asm("sin.approx.f32 %0, 1.0;" : "=f"(y));
  EXPECT(near(0.84147), true);
  asm("tanh.approx.f32 %0, 1.0;" : "=f"(y));
  EXPECT(near(0.76159), true);
}

__global__ void conversions(report* log) {
  GIVES32(-128, "cvt.s32.s8 %0, 0x180");
  GIVES32(255, "cvt.sat.u8.s32 %0, 300");
  GIVES64(0xffffffff, "cvt.u64.u32 %0, -1");
  GIVES32(0x7fff8000, "cvt.pack.sat.s16.s32 %0, 40000, -40000");
  GIVES32(0x3344ff00, "cvt.pack.sat.u8.s32.b32 %0, 300, -1, 0x11223344");
  GIVES32(2, "cvt.rni.s32.f32 %0, 2.5");
  GIVES32(-3, "cvt.rmi.s32.f32 %0, -2.5");
  GIVES32(0, "cvt.rzi.u32.f32 %0, -2.5");
  GIVES32(0, "cvt.rzi.s32.f32 %0, 0f7fc00000");
  GIVES64(-1, "cvt.rpi.u64.f64 %0, 1e30");
  GIVES32(0x40400000, "cvt.rpi.f32.f32 %0, 2.25");
  GIVES32(0x4b800001, "cvt.rp.f32.s32 %0, 0x1000001");
  GIVES32(0x5f000001, "cvt.rn.f32.u64 %0, 0x8000008000000001");  // just above a tie
  GIVES64(0x43efffffffffffff, "cvt.rz.f64.u64 %0, -1");
  GIVES32(0x3dcccccc, "cvt.rz.f32.f64 %0, 0.1");
  GIVES16(0x2e66, "cvt.rn.f16.f32 %0, 0.1");
  GIVES16(0x7c00, "cvt.rn.f16.f32 %0, 65520.0");
  GIVES16(0x7bff, "cvt.rz.f16.f32 %0, 1e9");
  GIVES16(0x7bff, "cvt.rn.satfinite.f16.f32 %0, 1e9");
  GIVES16(0x0001, "cvt.rp.f16.f32 %0, 1e-20");
  GIVES32(0x33800000, WITH(b16, 1, 0, 0) "cvt.f32.f16 %0, a");
  GIVES32(0x3c000000, "cvt.rn.relu.f16x2.f32 %0, 1.0, -2.0");
  GIVES32(0x3dcdc000, "cvt.rn.bf16x2.f32 %0, 0.1, -2.0");
  GIVES32(0x3f802000, "cvt.rna.tf32.f32 %0, 0f3f801000");
}

__global__ void memory(report* log, u32* global) {
  __shared__ __align__(16) u32 tile[8];
  const u32 base = shared_address(tile);
  u32 a, b, c, d;
  asm volatile("st.global.cs.v4.u32 [%0], {1, 2, 0x80, 4};" ::"l"(global) : "memory");
  asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
               : "l"(global)
               : "memory");
  EXPECT(a + b * 10 + c * 100 + d * 100'000, 412'821);
  asm volatile("ld.s8 %0, [%1 + %2];" : "=r"(a) : "l"(global), "n"(8) : "memory");
  EXPECT(a, 0xffffff80);
  asm volatile("ld.relaxed.gpu.v2.u32 {%0, %1}, [%2 + -16];"
               : "=r"(a), "=r"(b)
               : "l"(global + 4)
               : "memory");
  EXPECT(a + b * 10, 21);

  asm volatile("st.shared.v2.u32 [%0 + 8], {5, 6};" ::"r"(base) : "memory");
  EXPECT(tile[3], 6);
  asm volatile("{ .reg .u64 s; cvta.to.shared.u64 s, %1; ld.volatile.shared.u32 %0, [s]; }"
               : "=r"(a)
               : "l"(tile + 2)
               : "memory");
  EXPECT(a, 5);
  u32* generic;
  asm("cvta.shared.u64 %0, %1;" : "=l"(generic) : "l"(u64{base + 4}));
  EXPECT(generic == tile + 1, true);
  asm("{ .reg .pred p, q; isspacep.shared p, %2; isspacep.shared q, %3;"
      "selp.u32 %0, 1, 0, p; selp.u32 %1, 1, 0, q; }"
      : "=r"(a), "=r"(b)
      : "l"(generic), "l"(global));
  EXPECT(a * 10 + b, 10);

  asm volatile(
      "{ .reg .b64 policy; createpolicy.fractional.L2::evict_last.b64 policy, 0.5;"
      "prefetch.global.L2 [%1]; ld.global.L1::no_allocate.L2::cache_hint.u32 %0, [%1], policy; }"
      : "=r"(a)
      : "l"(global + 3)
      : "memory");
  EXPECT(a, 4);
}

struct totals {
  u32 sum, wrapped, winner, winners;
  int least;
  float real;
  u32 halves;
  u64 lanes;
};

__global__ void atomics(report* log, totals* all) {
  const u32 me = blockIdx.x * blockDim.x + threadIdx.x;
  u32 old;
  asm volatile("red.relaxed.gpu.global.add.u32 [%0], %1;" ::"l"(&all->sum), "r"(me) : "memory");
  asm volatile("atom.inc.u32 %0, [%1], 9;" : "=r"(old) : "l"(&all->wrapped) : "memory");
  EXPECT(old <= 9, true);
  asm volatile("atom.acq_rel.sys.cas.b32 %0, [%1], 0, %2;"
               : "=r"(old)
               : "l"(&all->winner), "r"(me + 1)
               : "memory");
  if (old == 0) atomicAdd(&all->winners, 1U);
  asm volatile("red.min.s32 [%0], %1;" ::"l"(&all->least), "r"(5 - me) : "memory");
  asm volatile("red.add.f32 [%0], 0.5;" ::"l"(&all->real) : "memory");
  asm volatile("red.add.noftz.f16x2 [%0], %1;" ::"l"(&all->halves), "r"(0x40003c00) : "memory");
  asm volatile("red.or.b64 [%0], %1;" ::"l"(&all->lanes), "l"(1ULL << me % 64) : "memory");
}

/// The first warp waits for the second, which it must therefore let run.
__global__ void spin(report* log, u32* flags) {
  __shared__ u32 message;
  if (threadIdx.x == 32) {
    message = 42;
    asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(flags) : "memory");
  } else if (threadIdx.x == 0) {
    asm volatile(
        "{ .reg .pred p; .reg .u32 flag;"
        "poll: ld.acquire.gpu.u32 flag, [%0]; setp.eq.u32 p, flag, 0; @p bra poll; }" ::"l"(flags)
        : "memory");
    EXPECT(message, 42);
  }
}

__global__ void barriers(report* log) {
  __shared__ u32 handed[32];
  const u32 me = threadIdx.x;
  if (me / 32 == 2) {
    handed[me % 32] = me;
    asm volatile("bar.arrive 3, 64;" ::: "memory");
  } else if (me / 32 == 0) {
    asm volatile("barrier.sync %0, %1;" ::"r"(3), "n"(64) : "memory");
    EXPECT(handed[31 - me], 95 - me);
  }
  asm volatile("bar.sync 0; bar.warp.sync -1;" ::: "memory");
#define FIRST_FIVE ".reg .u32 me; mov.u32 me, %%tid.x; setp.lt.u32 q, me, 5;"
  GIVES32(91, ".reg .pred q;" FIRST_FIVE "bar.red.popc.u32 %0, 1, !q");
  HOLDS(true, FIRST_FIVE "bar.red.or.pred p, 1, 96, q");
  HOLDS(false, FIRST_FIVE "bar.red.and.pred p, 1, q");
}

__global__ void warps(report* log) {
  const u32 lane = threadIdx.x % 32;
#define LANE ".reg .u32 me; mov.u32 me, %%laneid;"
  GIVES32(lane < 3 ? lane : lane - 3, LANE "shfl.sync.up.b32 %0, me, 3, 0, -1");
  GIVES32(lane % 8 < 6 ? lane + 2 : lane, LANE "shfl.sync.down.b32 %0, me, 2, 0x181f, -1");
  HOLDS(lane % 8 >= 2, LANE "shfl.sync.up.b32 me|p, me, 2, 0x1800, -1");
  GIVES32(lane ^ 5, LANE "shfl.sync.bfly.b32 %0, me, 5, 31, -1");
  GIVES32(lane / 16 * 16 + 3, LANE "shfl.sync.idx.b32 %0, me, 19, 0x101f, -1");
  GIVES32(~0x1fU, LANE ".reg .pred q; setp.lt.u32 q, me, 5; vote.sync.ballot.b32 %0, !q, -1");
  HOLDS(true, LANE "setp.eq.u32 q, me, 7; vote.sync.any.pred p, q, -1");
  HOLDS(false, LANE "setp.ne.u32 q, me, 7; vote.sync.all.pred p, q, -1");
  HOLDS(true, LANE "setp.gt.u32 q, me, 40; vote.sync.uni.pred p, q, -1");
  GIVES32(0xfU << lane / 4 * 4, LANE "shr.u32 me, me, 2; match.any.sync.b32 %0, me, -1");
  GIVES32(0, LANE "match.all.sync.b32 %0, me, -1");
  GIVES32(496, LANE "redux.sync.add.u32 %0, me, -1");
  GIVES32(-9, LANE "sub.s32 me, me, 9; redux.sync.min.s32 %0, me, -1");
  if (lane < 4) GIVES32(3, LANE "redux.sync.or.b32 %0, me, 0xf");
  u32 active;
  asm volatile("activemask.b32 %0;" : "=r"(active));
  EXPECT(active >> lane & 1, 1);
}

__global__ void async_copies(report* log, const u32* global) {
  __shared__ __align__(16) u32 tile[64][4];
  __shared__ u64 barrier;
  const u32 me = threadIdx.x;
  const u32 mine = shared_address(tile[me]);
  const u32 at = shared_address(&barrier);

  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16, %2;"
      "cp.async.commit_group; cp.async.wait_group 0;" ::"r"(mine),
      "l"(global + 4 * me), "r"(8)
      : "memory");
  EXPECT(tile[me][1], 4 * me + 1);
  EXPECT(tile[me][2], 0);

  if (me == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(at) : "memory");
  __syncthreads();
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], 4;"
      "cp.async.mbarrier.arrive.shared.b64 [%2];" ::"r"(mine + 12),
      "l"(global + me), "r"(at)
      : "memory");
  asm volatile(
      "{ .reg .b64 token; .reg .pred over; mbarrier.arrive.shared.b64 token, [%0];"
      "poll: mbarrier.test_wait.shared.b64 over, [%0], token; @!over bra poll; }" ::"r"(at)
      : "memory");
  EXPECT(tile[63 - me][3], 63 - me);

  // Half of the threads leave for good in the second phase, so the rest can end the third.
  if (me >= 32) {
    asm volatile("mbarrier.arrive_drop.shared.b64 _, [%0];" ::"r"(at) : "memory");
    return;
  }
  for (u32 phase = 1; phase <= 2; ++phase) {
    asm volatile(
        "{ .reg .pred over; mbarrier.arrive.shared.b64 _, [%0];"
        "poll: mbarrier.test_wait.parity.shared.b64 over, [%0], %1; @!over bra poll; }" ::"r"(at),
        "r"(phase % 2)
        : "memory");
  }
}

/// Counts of over 20 bits, which cuda_awbarrier.h relies on before sm_90.
__global__ void large_arrival_counts(report* log) {
#if __CUDA_ARCH__ < 900
  constexpr u32 count = 1U << 28;
#else
  constexpr u32 count = 1U << 19;
#endif
  __shared__ u64 barrier;
  u32 pending;
  asm volatile(
      "{ .reg .b64 token; mbarrier.init.shared.b64 [%1], %2;"
      "mbarrier.arrive.noComplete.shared.b64 token, [%1], 5;"
      "mbarrier.arrive.noComplete.shared.b64 token, [%1], 1;"
      "mbarrier.pending_count.b64 %0, token; }"
      : "=r"(pending)
      : "r"(shared_address(&barrier)), "r"(count)
      : "memory");
  EXPECT(pending, count - 5);
}

// Small integers, which every type holds exactly. B is indexed by its column first.
__device__ int a_at(int row, int k) { return (row * 5 + k * 3 + row * k) % 7 - 3; }
__device__ int b_at(int column, int k) { return (column * 3 + k + column * k / 2) % 5 - 2; }

__device__ int product_at(int row, int column, int depth) {
  int sum = 0;
  for (int k = 0; k < depth; ++k) sum += a_at(row, k) * b_at(column, k);
  return sum;
}

__device__ u16 half_of(int x) {
  u16 half;
  asm("cvt.rn.f16.s32 %0, %1;" : "=h"(half) : "r"(x));
  return half;
}

__device__ u32 bf16_pair(int low, int high) {
  return __float_as_uint(static_cast<float>(low)) >> 16 | __float_as_uint(static_cast<float>(high));
}

template <class Element>
__device__ u32 four_bytes(Element element, int row, int k) {
  u32 word = 0;
  for (int i = 0; i < 4; ++i) word |= (static_cast<u32>(element(row, k + i)) & 0xff) << 8 * i;
  return word;
}

#define MMA_16X8(name, constraint, d, a0, a1, a2, a3, b0, b1)                                   \
  asm volatile("mma.sync.aligned." name                                                         \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"               \
               : constraint((d)[0]), constraint((d)[1]), constraint((d)[2]), constraint((d)[3]) \
               : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))

__global__ void matrices(report* log) {
  const int lane = static_cast<int>(threadIdx.x);
  const int g = lane / 4;
  const int t = lane % 4;
  const auto expect_product = [&](const auto& d, int depth) {
    for (int i = 0; i < 4; ++i)
      EXPECT(static_cast<int>(d[i]), product_at(g + i / 2 * 8, 2 * t + i % 2, depth) + i);
  };

  // From plain row-major matrices, so that ldmatrix and mma must agree on the fragments.
  __shared__ __align__(16) u16 a[16][16];
  __shared__ __align__(16) u16 b[16][8];
  for (int i = lane; i < 256; i += 32) a[i / 16][i % 16] = half_of(a_at(i / 16, i % 16));
  for (int i = lane; i < 128; i += 32) b[i / 8][i % 8] = half_of(b_at(i % 8, i / 8));
  __syncwarp();
  u32 x[4];
  u32 y[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "r"(shared_address(&a[lane % 16][lane / 16 * 8]))
               : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(y[0]), "=r"(y[1])
               : "r"(shared_address(b[lane % 16]))
               : "memory");
  float from_f16[] = {0, 1, 2, 3};
  MMA_16X8("m16n8k16.row.col.f32.f16.f16.f32", "+f", from_f16, x[0], x[1], x[2], x[3], y[0], y[1]);
  expect_product(from_f16, 16);

  u32 halves[2];
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%5, %5};"
      : "=r"(halves[0]), "=r"(halves[1])
      : "r"(x[0]), "r"(x[1]), "r"(y[0]), "r"(0));
  EXPECT(halves[1] >> 16, half_of(product_at(g + 8, 2 * t + 1, 8)));

  u32 transposed;
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(transposed) : "r"(x[0]));
  EXPECT(transposed >> 16, a[2 * t + 1][g]);

  const auto a_pair = [&](int row, int k) { return bf16_pair(a_at(row, k), a_at(row, k + 1)); };
  const auto b_pair = [&](int k) { return bf16_pair(b_at(g, k), b_at(g, k + 1)); };
  float from_bf16[] = {0, 1, 2, 3};
  MMA_16X8("m16n8k16.row.col.f32.bf16.bf16.f32", "+f", from_bf16, a_pair(g, 2 * t),
           a_pair(g + 8, 2 * t), a_pair(g, 2 * t + 8), a_pair(g + 8, 2 * t + 8), b_pair(2 * t),
           b_pair(2 * t + 8));
  expect_product(from_bf16, 16);

  const auto word = [](int value) { return __float_as_uint(static_cast<float>(value)); };
  float from_tf32[] = {0, 1, 2, 3};
  MMA_16X8("m16n8k8.row.col.f32.tf32.tf32.f32", "+f", from_tf32, word(a_at(g, t)),
           word(a_at(g + 8, t)), word(a_at(g, t + 4)), word(a_at(g + 8, t + 4)), word(b_at(g, t)),
           word(b_at(g, t + 4)));
  expect_product(from_tf32, 8);

  int from_s8[] = {0, 1, 2, 3};
  MMA_16X8("m16n8k32.row.col.s32.s8.s8.s32", "+r", from_s8, four_bytes(a_at, g, 4 * t),
           four_bytes(a_at, g + 8, 4 * t), four_bytes(a_at, g, 4 * t + 16),
           four_bytes(a_at, g + 8, 4 * t + 16), four_bytes(b_at, g, 4 * t),
           four_bytes(b_at, g, 4 * t + 16));
  expect_product(from_s8, 32);

  double from_f64[] = {0, 1};
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(from_f64[0]), "+d"(from_f64[1])
               : "d"(static_cast<double>(a_at(g, t))), "d"(static_cast<double>(b_at(g, t))));
  for (int i = 0; i < 2; ++i)
    EXPECT(static_cast<int>(from_f64[i]), product_at(g, 2 * t + i, 4) + i);
}

}  // namespace

TEST_CASE("asm takes every kind of operand") { check(operands, 1, 1); }
TEST_CASE("PTX scopes, branches and lasting registers") { check(scopes_and_branches, 3, 64); }
TEST_CASE("PTX special registers") { check(special_registers, {2, 3}, {16, 4}); }
TEST_CASE("PTX integer arithmetic") { check(integers, 1, 1); }
TEST_CASE("PTX logic and bit fields") { check(bits, 1, 1); }
TEST_CASE("PTX video instructions") { check(video, 1, 1); }
TEST_CASE("PTX comparisons") { check(comparisons, 1, 1); }
TEST_CASE("PTX floating-point arithmetic") { check(reals, 1, 1); }
TEST_CASE("PTX conversions") { check(conversions, 1, 1); }
TEST_CASE("PTX barriers") { check(barriers, 2, 96); }
TEST_CASE("PTX warp instructions") { check(warps, 1, 64); }
TEST_CASE("an mbarrier holds large counts") { check(large_arrival_counts, 1, 1); }
TEST_CASE("PTX matrix instructions") { check(matrices, 1, 32); }

TEST_CASE("PTX loads, stores and addresses") {
  const managed<u32> global(4);
  check(memory, 1, 1, global);
}

TEST_CASE("PTX atomics") {
  const managed<totals> all(1);
  check(atomics, 2, 64, all);
  CHECK(all[0].sum == 127 * 128 / 2);
  CHECK(all[0].wrapped == 128 % 10);
  CHECK(all[0].winners == 1);
  CHECK(all[0].least == 5 - 127);
  CHECK(all[0].real == 64);
  CHECK(all[0].halves == 0x5c005800);  // 256 and 128
  CHECK(all[0].lanes == ~0ULL);
}

TEST_CASE("a PTX loop that polls a flag lets other threads run") {
  const managed<u32> flags(1);
  check(spin, 1, 64, flags);
}

TEST_CASE("PTX asynchronous copies and mbarriers") {
  const managed<u32> global(256);
  for (u32 i = 0; i < 256; ++i) global[i] = i;
  check(async_copies, 2, 64, global);
}
