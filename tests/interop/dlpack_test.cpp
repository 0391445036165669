#include "support/check.hpp"
#include "support/resource.hpp"

#if !__has_include(<dlpack/dlpack.h>)
TEST_CASE("DLPack tensors become views") { SKIP("needs DLPack's header"); }
#else

#include <gridstride/interop/dlpack.hpp>
#include <gridstride/runtime/graph.hpp>
#include <gridstride/runtime/pinned_buffer.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <span>

#include <complex>
#include <cstdint>
#include <utility>
#include <vector>

namespace dlpack_test {

using sizes = std::vector<std::int64_t>;
using rows = gs::row_major_view<float>;
using cols = gs::col_major_view<float>;
using row_batch = gs::batched_view<float, gs::layout::row_major>;

/// A `float` tensor that claims to be on device 0. Importing one never reads its elements.
struct tensor {
  tensor(float* data, sizes given_shape, sizes given_strides = {})
      : shape(std::move(given_shape)), strides(std::move(given_strides)) {
    dl.data = data;
    dl.device = {kDLCUDA, 0};
    dl.ndim = static_cast<int>(shape.size());
    dl.dtype = {kDLFloat, 32, 1};
    dl.shape = shape.data();
    dl.strides = strides.empty() ? nullptr : strides.data();
  }

  sizes shape;
  sizes strides;
  DLTensor dl{};
};

sizes shape_of(const DLTensor& t) { return {t.shape, t.shape + t.ndim}; }
sizes strides_of(const DLTensor& t) { return {t.strides, t.strides + t.ndim}; }

template <class T>
bool exported_as(int code, int bits) {
  const auto exported = gs::to_dlpack(gs::span<T>());
  const DLDataType type = exported->dl_tensor.dtype;
  return type.code == code && type.bits == bits && type.lanes == 1 &&
         gs::dlpack_holds<const T>(*exported) && !gs::dlpack_holds<std::int16_t>(*exported);
}

template <class T>
concept exportable = requires(T&& t) { gs::to_dlpack(std::forward<T>(t)); };

static_assert(exportable<gs::span<float>> && exportable<gs::device_buffer<float>>);
static_assert(!exportable<gs::span<const float>> && !exportable<gs::device_buffer<float>&>);
static_assert(!exportable<gs::span<float2>> && !exportable<gs::span<long double>>);

TEST_CASE("a DLPack tensor becomes the view with the same elements") {
  float data[64] = {};
  CHECK(gs::from_dlpack<gs::span<const float>>(tensor(data, {7}).dl).size() == 7);
  CHECK(&gs::from_dlpack<gs::strided_view<float>>(tensor(data + 9, {4}, {-3}).dl)[2] == data + 3);
  CHECK(&gs::from_dlpack<rows>(tensor(data, {3, 4}).dl)(2, 1) == data + 9);
  CHECK(&gs::from_dlpack<rows>(tensor(data, {3, 4}, {6, 1}).dl)(2, 1) == data + 13);
  CHECK(&gs::from_dlpack<cols>(tensor(data, {3, 4}, {1, 5}).dl)(2, 3) == data + 17);
  CHECK(&gs::from_dlpack<row_batch>(tensor(data, {2, 3, 4}).dl)[1](2, 3) == data + 23);
  CHECK(gs::from_dlpack<row_batch>(tensor(data, {2, 3, 4}, {0, 4, 1}).dl).stride() == 0);

  tensor offset(data, {3, 4});
  offset.dl.byte_offset = 8;
  for (const DLDeviceType type : {kDLCUDA, kDLCUDAManaged, kDLCUDAHost}) {
    offset.dl.device.device_type = type;
    CHECK(gs::from_dlpack<rows>(offset.dl).data() == data + 2);
  }
}

TEST_CASE("the strides of a DLPack axis of one, or of an empty tensor, are ignored") {
  float data[64] = {};
  CHECK(gs::from_dlpack<gs::span<float>>(tensor(data, {1}, {-5}).dl).size() == 1);
  CHECK(&gs::from_dlpack<rows>(tensor(data, {1, 4}, {1, 1}).dl)(0, 3) == data + 3);
  CHECK(&gs::from_dlpack<rows>(tensor(data, {4, 1}, {3, 99}).dl)(2, 0) == data + 6);
  CHECK(&gs::from_dlpack<cols>(tensor(data, {1, 4}, {0, 3}).dl)(0, 2) == data + 6);
  CHECK(gs::from_dlpack<row_batch>(tensor(data, {1, 3, 4}, {-1, 4, 1}).dl).count() == 1);

  CHECK(gs::from_dlpack<gs::span<float>>(tensor(nullptr, {0}, {7}).dl).empty());
  CHECK(gs::from_dlpack<rows>(tensor(nullptr, {0, 4}, {0, 0}).dl).shape() == gs::extents{0, 4});
  CHECK(gs::from_dlpack<cols>(tensor(nullptr, {3, 0}).dl).shape() == gs::extents{3, 0});
  const auto no_matrices = gs::from_dlpack<row_batch>(tensor(nullptr, {0, 3, 4}).dl);
  CHECK(no_matrices.count() == 0);
  CHECK(no_matrices.transposed().shape() == gs::extents{4, 3});
}

TEST_CASE("visit_dlpack finds the layout") {
  float data[64] = {};
  const auto by_rows = [](auto view) { return decltype(view)::is_row_major; };
  CHECK(gs::visit_dlpack<float, 2>(tensor(data, {3, 4}, {5, 1}).dl, by_rows));
  CHECK_FALSE(gs::visit_dlpack<const float, 2>(tensor(data, {3, 4}, {1, 3}).dl, by_rows));
  CHECK_FALSE(gs::visit_dlpack<float, 3>(tensor(data, {2, 3, 4}, {12, 1, 3}).dl, by_rows));
  CHECK_REFUSED((gs::visit_dlpack<float, 2>(tensor(data, {3, 4}, {8, 2}).dl, by_rows)),
                "visit_dlpack", "3x4 with strides (8, 2)", "neither");

  const auto is_span = [](auto view) { return std::same_as<decltype(view), gs::span<float>>; };
  CHECK(gs::visit_dlpack<float, 1>(tensor(data, {3}, {1}).dl, is_span));
  CHECK_FALSE(gs::visit_dlpack<float, 1>(tensor(data, {3}, {2}).dl, is_span));
}

TEST_CASE("a DLPack tensor that does not suit the view is refused by name") {
  float data[64] = {};
  const auto changed = [&](void (*change)(DLTensor&)) {
    tensor t(data, {3, 4});
    change(t.dl);
    return test::message_of([&] { static_cast<void>(gs::from_dlpack<rows>(t.dl)); });
  };
  using test::check_mentions;
  check_mentions(changed([](DLTensor& t) { t.dtype.bits = 64; }),
                 {"gridstride::from_dlpack", "float64, not float32"});
  check_mentions(changed([](DLTensor& t) { t.dtype.code = kDLInt; }), {"int32, not"});
  check_mentions(changed([](DLTensor& t) { t.dtype.code = 99; }), {"type 99 of 32 bits"});
  check_mentions(changed([](DLTensor& t) { t.dtype.lanes = 4; }), {"float32x4, not"});
  check_mentions(changed([](DLTensor& t) { t.ndim = 1; }), {"rank 1, not 2"});
  check_mentions(changed([](DLTensor& t) { t.device.device_type = kDLCPU; }), {"on the CPU"});
  check_mentions(changed([](DLTensor& t) { t.device.device_type = kDLROCM; }), {"of type 10"});
  check_mentions(changed([](DLTensor& t) { t.device.device_id = 3; }),
                 {"CUDA device 3", "current device is 0"});
  check_mentions(changed([](DLTensor& t) { t.byte_offset = 2; }), {"not aligned to 4"});
  check_mentions(changed([](DLTensor& t) { t.data = nullptr; }), {"data is null"});
  check_mentions(changed([](DLTensor& t) { t.shape = nullptr; }), {"shape is null"});
  check_mentions(changed([](DLTensor& t) { t.shape[1] = -4; }), {"-4 of axis 1 is negative"});
  check_mentions(changed([](DLTensor& t) { t.shape[1] = INT64_MAX / 8; }), {"overflows"});

  CHECK_REFUSED(gs::from_dlpack<gs::span<float>>(tensor(data, {4}, {2}).dl), "not contiguous");
  CHECK_REFUSED(gs::from_dlpack<cols>(tensor(data, {3, 4}).dl), "(4, 1) is not column-major");
  CHECK_REFUSED(gs::from_dlpack<rows>(tensor(data, {3, 4}, {0, 1}).dl), "not row-major");
  CHECK_REFUSED(gs::from_dlpack<rows>(tensor(data, {3, 4}, {-4, 1}).dl), "not row-major");
  CHECK_REFUSED(gs::from_dlpack<rows>(tensor(data, {3, 4}, {INT64_MAX, 1}).dl), "overflows");
  CHECK_REFUSED(gs::from_dlpack<row_batch>(tensor(data, {2, 3, 4}, {-12, 4, 1}).dl),
                "negative stride");
}

TEST_CASE("element types have DLPack's codes") {
  CHECK(exported_as<std::int8_t>(0, 8));
  CHECK(exported_as<std::uint64_t>(1, 64));
  CHECK(exported_as<__half>(2, 16));
  CHECK(exported_as<double>(2, 64));
  CHECK(exported_as<__nv_bfloat16>(4, 16));
  CHECK(exported_as<std::complex<double>>(5, 128));
  CHECK(exported_as<bool>(6, 8));
}

TEST_CASE("a view is lent as a DLPack tensor") {
  gs::device_buffer<float> buffer(64);
  const auto batch = gs::batched(gs::col_major(buffer, 8, 8).block(1, 0, 3, 2), 2, 20);
  const gs::dlpack_ptr<> lent = gs::to_dlpack(batch);
  const DLTensor& t = lent->dl_tensor;
  CHECK((t.data == buffer.data() + 1 && t.byte_offset == 0));
  CHECK((t.device.device_type == kDLCUDA && t.device.device_id == 0));
  CHECK(shape_of(t) == sizes{2, 3, 2});
  CHECK(strides_of(t) == sizes{20, 1, 8});
  CHECK(&gs::from_dlpack<std::remove_const_t<decltype(batch)>>(*lent)[1](2, 1) == &batch[1](2, 1));
  CHECK(gs::to_dlpack(buffer.span().subspan(5, 0))->dl_tensor.data == nullptr);

  gs::pinned_buffer<float> pinned(4);
  CHECK(gs::to_dlpack(gs::view_of(pinned))->dl_tensor.device.device_type == kDLCUDAHost);
  float ordinary[4] = {};
  CHECK(gs::to_dlpack(gs::span(ordinary, 4))->dl_tensor.device.device_type == kDLCPU);

  std::vector<float> host(100000);
  const auto first_half = gs::pin(std::span(host).first(50000));
  CHECK(gs::to_dlpack(gs::span(host.data(), 50000))->dl_tensor.device.device_type == kDLCUDAHost);
  CHECK(gs::to_dlpack(gs::span(host.data(), 100000))->dl_tensor.device.device_type == kDLCPU);
}

TEST_CASE("a DLPack tensor takes over a buffer, and its deleter frees it") {
  test::counting_resource resource;
  const gs::stream stream;
  gs::device_buffer<float> buffer(120, {stream, resource});
  const float* const data = buffer.data();
  // NOLINTBEGIN(bugprone-use-after-move): a refused buffer stays the caller's
  CHECK_REFUSED(gs::to_dlpack(std::move(buffer), gs::extents{7, 7}), "to_dlpack", "120", "7x7");
  DLManagedTensor* const given =
      gs::to_dlpack(std::move(buffer), gs::extents{2, 3, 4, 5}).release();
  CHECK(buffer.empty());
  // NOLINTEND(bugprone-use-after-move)
  CHECK(given->dl_tensor.data == data);
  CHECK(shape_of(given->dl_tensor) == sizes{2, 3, 4, 5});
  CHECK(strides_of(given->dl_tensor) == sizes{60, 20, 5, 1});
  CHECK(resource.live == 480);
  given->deleter(given);
  CHECK(resource.live == 0);

  auto kept = gs::to_dlpack(gs::device_buffer<float>(9, {stream, resource}));
  CHECK(shape_of(kept->dl_tensor) == sizes{9});
  kept.reset();
  CHECK(resource.live == 0);
}

#ifdef DLPACK_MAJOR_VERSION
TEST_CASE("a versioned DLPack tensor says whether it is read-only") {
  using versioned = DLManagedTensorVersioned;
  const auto owner = gs::to_dlpack<versioned>(gs::device_buffer<float>(4));
  CHECK((owner->version.major == 1 && owner->flags == 0));
  const gs::span<const float> view = gs::from_dlpack<gs::span<float>>(*owner);

  const auto lent = gs::to_dlpack<versioned>(view);
  CHECK(lent->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  CHECK(gs::from_dlpack<gs::span<const float>>(*lent).data() == view.data());
  CHECK_REFUSED(gs::from_dlpack<gs::span<float>>(*lent), "read-only");
  lent->version.major = 2;
  CHECK_REFUSED(gs::from_dlpack<gs::span<const float>>(*lent), "version 2, not 1");
}
#endif

}  // namespace dlpack_test

TEST_CASE("A buffer that is made in a graph is exported as device memory") {
  const gs::stream stream;
  const gs::graph made = gs::graph::capture(stream, [&] {
    CHECK(gs::to_dlpack(gs::device_buffer<float>(3, stream))->dl_tensor.device.device_type ==
          kDLCUDA);
  });
}

#endif
