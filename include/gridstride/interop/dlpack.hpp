// Views to and from DLPack tensors, as PyTorch, JAX, CuPy and NumPy exchange them.
#pragma once

// Every copy of the header has this guard, so one that came first is the one in use.
#ifndef DLPACK_DLPACK_H_
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#elif __has_include(<ATen/dlpack.h>)
#include <ATen/dlpack.h>
#else
#error "gridstride: interop/dlpack.hpp needs <dlpack/dlpack.h> or PyTorch's <ATen/dlpack.h>"
#endif
#endif

#include <gridstride/core/number.hpp>
#include <gridstride/interop/detail/tensor_views.hpp>
#include <gridstride/runtime/detail/pinning.hpp>
#include <gridstride/runtime/device.hpp>
#include <gridstride/runtime/device_buffer.hpp>

#include <concepts>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace gridstride {
namespace detail {

/// A type that DLPack has a name for. It has none for the padded `long double`.
template <class T>
concept dlpack_element =
    element<T> && number<std::remove_const_t<T>> && sizeof(scalar_t<std::remove_const_t<T>>) <= 8;

template <class V>
concept dlpack_view = tensor_view<V> && dlpack_element<typename V::element_type>;

template <class Managed>
concept versioned_tensor =
#ifdef DLPACK_MAJOR_VERSION
    std::same_as<Managed, DLManagedTensorVersioned>;
#else
    false;
#endif

template <class Managed>
concept managed_tensor = std::same_as<Managed, DLManagedTensor> || versioned_tensor<Managed>;

template <class Tensor>
concept dlpack_tensor = std::same_as<Tensor, DLTensor> || managed_tensor<Tensor>;

template <class T>
constexpr DLDataType dlpack_type_of() {
  constexpr int bool_code = 6;  // kDLBool, which headers before 0.8 lack
  int code = std::is_signed_v<T> ? kDLInt : kDLUInt;
  if (std::same_as<T, bool>) code = bool_code;
  if (std::is_floating_point_v<T> || std::same_as<T, __half>) code = kDLFloat;
  if (std::same_as<T, __nv_bfloat16>) code = kDLBfloat;
  if (complex_number<T>) code = kDLComplex;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * sizeof(T)), 1};
}

/// As in "float32", or "int8x4" for four lanes.
inline std::string dlpack_name_of(DLDataType type) {
  constexpr const char* kinds[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  std::string name = type.code < std::size(kinds)
                         ? message(kinds[type.code], type.bits)
                         : message("type ", type.code, " of ", type.bits, " bits");
  return type.lanes == 1 ? name : message(name, "x", type.lanes);
}

template <class T>
bool is_dlpack_type(DLDataType type) {
  constexpr DLDataType wanted = dlpack_type_of<std::remove_const_t<T>>();
  return type.code == wanted.code && type.bits == wanted.bits && type.lanes == wanted.lanes;
}

/// The `DLTensor` in any of DLPack's three structs.
template <dlpack_tensor Tensor>
const DLTensor& unwrapped([[maybe_unused]] const char* call, const Tensor& tensor,
                          [[maybe_unused]] bool is_written) {
#ifdef DLPACK_MAJOR_VERSION
  if constexpr (versioned_tensor<Tensor>) {
    // Another major version may have moved the other fields.
    require(tensor.version.major == DLPACK_MAJOR_VERSION, call, "the tensor has DLPack version ",
            tensor.version.major, ", not ", DLPACK_MAJOR_VERSION);
    require(!is_written || (tensor.flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0, call,
            "the tensor is read-only, so the view's elements must be const");
  }
#endif
  if constexpr (managed_tensor<Tensor>) return tensor.dl_tensor;
  else return tensor;
}

/// Throws unless kernels on the current device can reach the memory of `device`.
inline void require_reachable(const char* call, DLDevice device) {
  const DLDeviceType type = device.device_type;
  if (type == kDLCUDAManaged || type == kDLCUDAHost) return;
  require(type != kDLCPU, call, "the tensor is on the CPU, not on a CUDA device");
  require(type == kDLCUDA, call, "the tensor is on a device of type ", static_cast<int>(type),
          ", not on a CUDA device");
  const int current = current_device();
  require(device.device_id == current, call, "the tensor is on CUDA device ", device.device_id,
          ", and the current device is ", current);
}

/// Checks everything but the strides.
template <class T, int Rank, class Tensor>
strided_tensor<T, Rank> imported(const char* call, const Tensor& tensor) {
  const DLTensor& source = unwrapped(call, tensor, !std::is_const_v<T>);
  require_reachable(call, source.device);
  if (!is_dlpack_type<T>(source.dtype)) {
    refuse(call, "the tensor holds ", dlpack_name_of(source.dtype), ", not ",
           dlpack_name_of(dlpack_type_of<std::remove_const_t<T>>()));
  }
  require(source.ndim == Rank, call, "the tensor has rank ", source.ndim, ", not ", Rank);
  require(source.shape != nullptr, call, "the tensor's shape is null");

  strided_tensor<T, Rank> t{};
  index_t elements = 1;
  for (int axis = 0; axis < Rank; ++axis) {
    const index_t size = source.shape[axis];
    require(size >= 0, call, "the size ", size, " of axis ", axis, " is negative");
    require(fits(elements, size, 0, max_elements<T>), call, "the size ", size, " of axis ", axis,
            " overflows 64 bits");
    elements *= greater(size, 1);
    t.sizes[axis] = size;
    if (source.strides != nullptr) t.strides[axis] = source.strides[axis];
  }
  if (source.strides == nullptr) t.pack();
  if (t.empty()) return t;  // whose pointer may be anything

  require(source.data != nullptr, call, "the tensor's data is null");
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(source.data) + source.byte_offset;
  require(address % alignof(T) == 0, call, "the tensor's data, at byte offset ", source.byte_offset,
          ", is not aligned to ", alignof(T), " bytes");
  t.data = reinterpret_cast<T*>(address);
  return t;
}

/// Where the elements of `t` are. An empty tensor is on the current device, and host memory counts
/// as pinned only if all of it is.
template <class T, int Rank>
DLDevice dlpack_device_of(const strided_tensor<T, Rank>& t) {
  constexpr const char* call = "to_dlpack";
  if (t.empty()) return {kDLCUDA, current_device()};
  const cudaPointerAttributes attributes = pointer_attributes(call, t.data);
  const auto is_all_pinned = [&] {
    index_t lowest = 0;
    index_t highest = 0;
    for (int axis = 0; axis < Rank; ++axis)
      (t.strides[axis] < 0 ? lowest : highest) += (t.sizes[axis] - 1) * t.strides[axis];
    return all_are_known_to_cuda(call, t.data + lowest, bytes_of<T>(highest - lowest + 1));
  };
  switch (attributes.type) {
    case cudaMemoryTypeDevice: return {kDLCUDA, attributes.device};
    case cudaMemoryTypeManaged: return {kDLCUDAManaged, 0};
    case cudaMemoryTypeHost: return {is_all_pinned() ? kDLCUDAHost : kDLCPU, 0};
    default: return {kDLCPU, 0};
  }
}

/// A managed tensor, in one allocation with what it points to.
template <class Managed, class T, int Rank>
struct exported_tensor {
  explicit exported_tensor(const strided_tensor<T, Rank>& t) : elements(t) {
    using value_type = std::remove_const_t<T>;
    DLTensor& tensor = managed.dl_tensor;
    tensor.data = t.empty() ? nullptr : const_cast<value_type*>(t.data);
    tensor.device = dlpack_device_of(t);
    tensor.ndim = Rank;
    tensor.dtype = dlpack_type_of<value_type>();
    tensor.shape = elements.sizes;
    tensor.strides = elements.strides;
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) {
      delete static_cast<exported_tensor*>(self->manager_ctx);
    };
#ifdef DLPACK_MAJOR_VERSION
    if constexpr (versioned_tensor<Managed>) {
      managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
      managed.flags = std::is_const_v<T> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
    }
#endif
  }

  Managed managed{};
  strided_tensor<T, Rank> elements;
  device_buffer<std::remove_const_t<T>> owner;  // empty if the elements are borrowed
};

struct dlpack_deleter {
  template <class Managed>
  void operator()(Managed* tensor) const noexcept {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

}  // namespace detail

/// Owns a managed tensor, from any library, and calls its deleter. `release()` hands it on.
template <detail::managed_tensor Managed = DLManagedTensor>
using dlpack_ptr = std::unique_ptr<Managed, detail::dlpack_deleter>;

/// Whether the elements of `tensor` are `T`.
template <detail::dlpack_element T, detail::dlpack_tensor Tensor>
[[nodiscard]] bool dlpack_holds(const Tensor& tensor) {
  return detail::is_dlpack_type<T>(detail::unwrapped("dlpack_holds", tensor, false).dtype);
}

/// A `View` of the elements of a `DLTensor` or a managed tensor, which must outlive it. Throws
/// `argument_error` if the type, rank, strides or alignment do not suit a `View`, the memory is not
/// the current device's, managed or pinned, or the tensor is read-only and the view is not.
template <detail::dlpack_view View, detail::dlpack_tensor Tensor>
[[nodiscard]] View from_dlpack(const Tensor& tensor) {
  using T = typename View::element_type;
  return detail::view_as<View>("from_dlpack",
                               detail::imported<T, detail::view_rank<View>>("from_dlpack", tensor));
}

/// Calls `f` with the view that has the strides of `tensor`, and returns its result: a span or a
/// strided view at rank 1, otherwise a matrix or a batch of either layout. Throws as `from_dlpack`.
template <detail::dlpack_element T, int Rank, detail::dlpack_tensor Tensor,
          detail::tensor_visitor<T, Rank> F>
decltype(auto) visit_dlpack(const Tensor& tensor, F&& f) {
  return detail::visit_tensor("visit_dlpack", detail::imported<T, Rank>("visit_dlpack", tensor), f);
}

/// A tensor that borrows the elements of `view`, which must outlive it. `const` elements need
/// `DLManagedTensorVersioned`, since nothing else can say that they are read-only.
template <detail::managed_tensor Managed = DLManagedTensor, detail::dlpack_view View>
  requires detail::writable_view<View> || detail::versioned_tensor<Managed>
[[nodiscard]] dlpack_ptr<Managed> to_dlpack(const View& view) {
  using exported =
      detail::exported_tensor<Managed, typename View::element_type, detail::view_rank<View>>;
  return dlpack_ptr<Managed>(&(new exported(detail::tensor_of(view)))->managed);
}

/// A row-major tensor of any rank that takes over `buffer`; its deleter destroys that. Throws
/// `argument_error`, and leaves the buffer as it was, unless `shape` has as many elements.
template <detail::managed_tensor Managed = DLManagedTensor, detail::dlpack_element T, int Rank>
[[nodiscard]] dlpack_ptr<Managed> to_dlpack(device_buffer<T>&& buffer, const extents<Rank>& shape) {
  detail::require(shape.size() == buffer.size(), "to_dlpack", "the buffer has ", buffer.size(),
                  " elements and the shape is ", shape);
  auto* const exported =
      new detail::exported_tensor<Managed, T, Rank>(detail::packed_tensor(buffer.data(), shape));
  exported->owner = std::move(buffer);
  DLDevice& device = exported->managed.dl_tensor.device;
  // CUDA does not know a graph's memory while it is being captured.
  if (device.device_type == kDLCPU) device = {kDLCUDA, exported->owner.device()};
  return dlpack_ptr<Managed>(&exported->managed);
}

template <detail::managed_tensor Managed = DLManagedTensor, detail::dlpack_element T>
[[nodiscard]] dlpack_ptr<Managed> to_dlpack(device_buffer<T>&& buffer) {
  const extents shape{buffer.size()};
  return to_dlpack<Managed>(std::move(buffer), shape);
}

}  // namespace gridstride
