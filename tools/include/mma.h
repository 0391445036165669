// nvcuda::wmma for the emulator, in place of the toolkit's header. It is C++17.
#pragma once

#include <gridstride_nvcc/warp_matrix.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <climits>
#include <cstddef>
#include <cstdint>
#include <type_traits>

// The toolkit's own version calls into nvcc.
#define __CUDA_MMA_H__

namespace nvcuda::wmma {

struct row_major;
struct col_major;
struct matrix_a;
struct matrix_b;
struct accumulator;

namespace precision {
struct tf32;
}  // namespace precision

// Declared so that a fragment of one is refused by name.
namespace experimental::precision {
struct u4;
struct s4;
struct b1;
}  // namespace experimental::precision

enum layout_t { mem_row_major, mem_col_major };

/// Rounds to nearest, and a tie away from zero.
inline float __float_to_tf32(float value) {
  if (value != value) return __builtin_bit_cast(float, 0x7fffe000U);
  return __builtin_bit_cast(float, (__builtin_bit_cast(std::uint32_t, value) + 0x1000U) & ~0x1fffU);
}

}  // namespace nvcuda::wmma

namespace gridstride::detail::emulator::warp_matrix {

namespace wmma = ::nvcuda::wmma;

template <class Type, class... Others>
inline constexpr bool is_one_of = (std::is_same_v<Type, Others> || ...);

template <class Use, int m, int n, int k, class Element, class Layout>
constexpr bool is_supported() {
  constexpr bool is_k16 =
      k == 16 && ((m == 16 && n == 16) || (m == 32 && n == 8) || (m == 8 && n == 32));
  constexpr bool is_k8 = m == 16 && n == 16 && k == 8;
  constexpr bool is_double = m == 8 && n == 8 && k == 4 && std::is_same_v<Element, double>;
  if constexpr (std::is_same_v<Use, wmma::accumulator>) {
    return std::is_void_v<Layout> && ((is_k16 && is_one_of<Element, __half, float, int>) ||
                                      (is_k8 && std::is_same_v<Element, float>) || is_double);
  } else {
    return is_one_of<Use, wmma::matrix_a, wmma::matrix_b> &&
           is_one_of<Layout, wmma::row_major, wmma::col_major> &&
           ((is_k16 && is_one_of<Element, __half, __nv_bfloat16, signed char, unsigned char>) ||
            (is_k8 && std::is_same_v<Element, wmma::precision::tf32>) || is_double);
  }
}

template <class Element>
using stored_t = std::conditional_t<std::is_same_v<Element, wmma::precision::tf32>, float, Element>;

/// An operand is held K-major, in runs that fill a 32-bit register. So B is held transposed.
template <class Use, int m, int n, int k, class Element, int bytes = sizeof(stored_t<Element>)>
using spread_of =
    std::conditional_t<std::is_same_v<Use, wmma::accumulator>, spread<m, n, 2>,
                       spread<std::is_same_v<Use, wmma::matrix_a> ? m : n, k, (bytes + 3) / bytes>>;

/// The value that a tensor core takes an element for. It ignores a tf32's 13 low bits.
template <class Element>
auto value_of(stored_t<Element> x) {
  if constexpr (std::is_same_v<Element, __half>) return __half2float(x);
  else if constexpr (std::is_same_v<Element, __nv_bfloat16>) return __bfloat162float(x);
  else if constexpr (std::is_same_v<Element, wmma::precision::tf32>)
    return __builtin_bit_cast(float, __builtin_bit_cast(std::uint32_t, x) & ~0x1fffU);
  else if constexpr (std::is_same_v<Element, double>) return x;
  else return static_cast<float>(x);  // 16 products of bytes add up exactly in a float
}

/// `product` plus `addend`, as an accumulator of type `Result`.
template <class Result, class Real, class Addend>
Result accumulate(Real product, Addend addend, bool saturate) {
  if constexpr (std::is_same_v<Result, int>) {
    const std::int64_t sum = static_cast<std::int64_t>(product) + addend;
    if (saturate && sum != static_cast<int>(sum)) return sum < 0 ? INT_MIN : INT_MAX;
    return static_cast<int>(sum);
  } else {
    if (saturate) fail("mma_sync", "only integers can saturate");
    const Real sum = product + value_of<Addend>(addend);
    if constexpr (std::is_same_v<Result, __half>) return __float2half_rn(sum);
    else return sum;
  }
}

template <class Element, class Accumulator>
inline constexpr bool accumulates_in =
    std::is_same_v<Element, __half>   ? is_one_of<Accumulator, __half, float>
    : std::is_integral_v<Element>     ? std::is_same_v<Accumulator, int>
    : std::is_same_v<Element, double> ? std::is_same_v<Accumulator, double>
                                      : std::is_same_v<Accumulator, float>;

}  // namespace gridstride::detail::emulator::warp_matrix

namespace nvcuda::wmma {

template <class Use, int m, int n, int k, class Element, class Layout = void>
class fragment {
  static_assert(
      ::gridstride::detail::emulator::warp_matrix::is_supported<Use, m, n, k, Element, Layout>(),
      "wmma::fragment: CUDA has no such shape, type and layout, or the type is one of "
      "wmma::experimental, which the emulator does not support");

 public:
  using element_type = Element;
  using storage_element_type = ::gridstride::detail::emulator::warp_matrix::stored_t<Element>;
  using spread = ::gridstride::detail::emulator::warp_matrix::spread_of<Use, m, n, k, Element>;

  // As on a GPU, an operand of halves has 16 elements, even if some must be copies of the others.
  static constexpr int num_elements =
      std::is_same_v<Element, __half> && !std::is_same_v<Use, accumulator> ? 16 : spread::count;
  static constexpr int num_storage_elements = num_elements;

  alignas(8) storage_element_type x[num_elements];
};

template <class Use, int m, int n, int k, class Element, class Layout>
void fill_fragment(
    fragment<Use, m, n, k, Element, Layout>& part,
    const typename fragment<Use, m, n, k, Element, Layout>::storage_element_type& value) {
  for (auto& element : part.x) element = value;
}

template <class Use, int m, int n, int k, class Element, class Layout>
void load_matrix_sync(
    fragment<Use, m, n, k, Element, Layout>& part,
    const typename fragment<Use, m, n, k, Element, Layout>::storage_element_type* memory,
    unsigned ldm, ::gridstride::detail::emulator::site where = {}) {
  static_assert(!std::is_same_v<Use, accumulator>,
                "load_matrix_sync: an accumulator needs mem_row_major or mem_col_major");
  constexpr bool is_k_major = std::is_same_v<Use, matrix_a> == std::is_same_v<Layout, row_major>;
  ::gridstride::detail::emulator::warp_matrix::load(part, memory, ldm, is_k_major, where);
}

template <int m, int n, int k, class Element>
void load_matrix_sync(
    fragment<accumulator, m, n, k, Element>& part,
    const typename fragment<accumulator, m, n, k, Element>::storage_element_type* memory,
    unsigned ldm, layout_t layout, ::gridstride::detail::emulator::site where = {}) {
  ::gridstride::detail::emulator::warp_matrix::load(part, memory, ldm, layout == mem_row_major,
                                                    where);
}

template <int m, int n, int k, class Element>
void store_matrix_sync(
    typename fragment<accumulator, m, n, k, Element>::storage_element_type* memory,
    const fragment<accumulator, m, n, k, Element>& part, unsigned ldm, layout_t layout,
    ::gridstride::detail::emulator::site where = {}) {
  ::gridstride::detail::emulator::warp_matrix::store(memory, part, ldm, layout == mem_row_major,
                                                     where);
}

/// d = a b + c
template <int m, int n, int k, class Element, class LayoutA, class LayoutB, class Result,
          class Addend>
void mma_sync(fragment<accumulator, m, n, k, Result>& d,
              const fragment<matrix_a, m, n, k, Element, LayoutA>& a,
              const fragment<matrix_b, m, n, k, Element, LayoutB>& b,
              const fragment<accumulator, m, n, k, Addend>& c, bool satf = false,
              ::gridstride::detail::emulator::site where = {}) {
  namespace warp = ::gridstride::detail::emulator::warp_matrix;
  static_assert(warp::accumulates_in<Element, Result> && warp::accumulates_in<Element, Addend>,
                "mma_sync: the accumulators' type does not suit the operands'");
  using of_a = warp::spread_of<matrix_a, m, n, k, Element>;
  using of_b = warp::spread_of<matrix_b, m, n, k, Element>;
  using of_c = warp::spread_of<accumulator, m, n, k, Result>;

  warp::product_share<decltype(warp::value_of<Element>(a.x[0])), of_a, of_b, of_c> mine;
  for (int i = 0; i < of_a::count; ++i) mine.a[i] = warp::value_of<Element>(a.x[i]);
  for (int i = 0; i < of_b::count; ++i) mine.b[i] = warp::value_of<Element>(b.x[i]);
  mine.multiply(where);
  for (int i = 0; i < of_c::count; ++i)
    d.x[i] = warp::accumulate<Result>(mine.product[i], c.x[i], satf);
}

}  // namespace nvcuda::wmma
