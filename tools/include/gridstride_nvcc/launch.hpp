// What the rewriter's output calls: launches, dynamic shared memory and volatile accesses.
#pragma once

#include <gridstride/emulator/detail/this_thread.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

// Every GPU thread reads a kernel's arguments, which nothing can write.
#define GRIDSTRIDE_DETAIL_UNWATCHED __attribute__((no_sanitize("thread")))

namespace gridstride::detail::nvcc {

struct parameter_layout {
  std::size_t size;
  std::size_t alignment;
  bool is_pointer;
};

/// How to call a kernel when, as in `cudaLaunchKernel`, its arguments are an array of pointers.
struct kernel_type {
  void (*call)(const void* kernel, void* const* arguments);
  const parameter_layout* parameters;
  std::size_t count;
};

bool register_kernel(const void* kernel, const kernel_type& type, int max_threads);

/// Takes the operands of `__launch_bounds__`.
constexpr int max_threads(long long threads, long long /*blocks*/ = 0, long long /*cluster*/ = 0) {
  return static_cast<int>(threads);
}

/// The operands of `<<<>>>`. They wait on a stack, since a kernel's argument may launch another.
void push_configuration(dim3 grid, dim3 block, std::size_t shared_bytes = 0,
                        cudaStream_t stream = nullptr);
void launch_configured(const void* kernel, const kernel_type& type, void* const* arguments);

/// Every kernel starts by asking this. It is true only for the first call of a GPU thread, so any
/// other call to a kernel is a launch.
bool enters_kernel();

/// Chooses the body of a function that the two passes saw differently.
constexpr bool is_device_call() {
  return !__builtin_is_constant_evaluated() && emulator::this_thread::is_on_device();
}

/// A kernel's argument is a copy of some bytes, and a reference is passed as its address.
template <class Parameter>
struct argument {
  void* slot() { return std::is_reference_v<Parameter> ? &address : address; }

  GRIDSTRIDE_DETAIL_UNWATCHED static std::remove_reference_t<Parameter>& in(void* slot) {
    if (std::is_reference_v<Parameter>) slot = *static_cast<void**>(slot);
    return *static_cast<std::remove_reference_t<Parameter>*>(slot);
  }

  using stored = std::conditional_t<std::is_reference_v<Parameter>, void*, Parameter>;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): it is often a pointer
  static constexpr parameter_layout layout{sizeof(stored), alignof(stored),
                                           std::is_pointer_v<stored>};
  void* address;
};

template <class... Parameters>
struct signature {
  using function = void (*)(Parameters...);

  template <std::size_t... I>
  GRIDSTRIDE_DETAIL_UNWATCHED static void call_with(function kernel,
                                                    [[maybe_unused]] void* const* arguments,
                                                    std::index_sequence<I...> /*positions*/) {
    kernel(argument<Parameters>::in(arguments[I])...);
  }

  GRIDSTRIDE_DETAIL_UNWATCHED static void call(const void* kernel, void* const* arguments) {
    call_with(reinterpret_cast<function>(const_cast<void*>(kernel)), arguments,
              std::index_sequence_for<Parameters...>());
  }

  static constexpr parameter_layout layouts[] = {argument<Parameters>::layout..., {}};
  static constexpr kernel_type type{call, layouts, sizeof...(Parameters)};

  template <function Kernel, int MaxThreads = 0>
  struct kernel {
    static inline const bool is_registered =
        register_kernel(reinterpret_cast<const void*>(Kernel), type, MaxThreads);

    template <class... Declared>
    static void launch(Declared&... values) {
      // No other cast takes away `__restrict__`.
      launch_with(argument<Parameters>{(void*)__builtin_addressof(values)}...);
    }

    static void launch_with(argument<Parameters>... values) {
      static_cast<void>(&is_registered);  // naming it registers the kernel at start-up
      void* const slots[] = {values.slot()..., nullptr};
      launch_configured(reinterpret_cast<const void*>(Kernel), type, slots);
    }
  };
};

template <class T>
struct unrestricted {
  using type = T;
};
template <class T>
struct unrestricted<T* __restrict__> {
  using type = T*;
};
template <class T>
struct unrestricted<T& __restrict__> {
  using type = T&;
};

/// The qualifiers of the parameters themselves are no part of a function's type.
template <class... Declared>
using signature_of = signature<typename unrestricted<std::remove_cv_t<Declared>>::type...>;

/// Initialises a reference to an `extern __shared__` array.
struct dynamic_shared_memory {
  template <class Array>
  operator Array&() const {
    return *static_cast<Array*>(emulator::this_thread::dynamic_shared());
  }
};

/// From now on, any host memory may be the "device" memory of Thrust's CPU back end.
bool admit_host_memory();

/// Switches the race detector off and on again for the calling GPU thread.
void observe_accesses(bool on);

void count_turn(bool reads_volatile);

/// Starts each turn of a loop that may be waiting for another thread.
constexpr void next_turn(bool reads_volatile) {
  if (!__builtin_is_constant_evaluated()) count_turn(reads_volatile);
}

/// Under the hardware's rule for barriers, waits for the lanes of the warp that are on their way.
void converge(emulator::site where);

/// Makes the lanes of a warp all read before any writes, and all write before any goes on.
class lockstep {
 public:
  explicit lockstep(emulator::site where = {}) : where_(where) {}
  lockstep(const lockstep&) = delete;
  lockstep& operator=(const lockstep&) = delete;
  ~lockstep() { converge(where_); }

  template <class T>
  T after_reading(T value) const {
    converge(where_);
    return value;
  }

 private:
  emulator::site where_;
};

}  // namespace gridstride::detail::nvcc
