// What the programs of planted bugs share. `PROGRAM NAME` runs the case with its bug, and
// `PROGRAM NAME fixed` without it. They leave out Catch2 and the library, to compile quickly.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

namespace planted {

struct test_case {
  std::string_view name;
  void (*run)(bool bug);
};

#define PLANTED(name) (planted::test_case{#name, name})

inline void expect(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "the expectation at line %d failed\n", line);
  std::_Exit(2);
}

inline void succeeds(cudaError_t status, int line = __builtin_LINE()) {
  if (status != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  expect(status == cudaSuccess, line);
}

enum class kind { zeroed, unwritten, managed, pinned };

/// Some ints, which are freed at the end of the scope.
class ints {
 public:
  explicit ints(std::size_t count, kind where = kind::zeroed) : is_pinned_(where == kind::pinned) {
    const std::size_t bytes = count * sizeof(int);
    succeeds(is_pinned_               ? cudaMallocHost(&data_, bytes)
             : where == kind::managed ? cudaMallocManaged(&data_, bytes)
                                      : cudaMalloc(&data_, bytes));
    if (where != kind::unwritten) succeeds(cudaMemset(data_, 0, bytes));
    succeeds(cudaDeviceSynchronize());
  }
  ints(const ints&) = delete;
  ints& operator=(const ints&) = delete;
  ~ints() { succeeds(is_pinned_ ? cudaFreeHost(data_) : cudaFree(data_)); }

  [[nodiscard]] int* data() const { return data_; }

  /// Waits for the default stream.
  [[nodiscard]] int fetch(std::size_t i) const {
    int value = 0;
    succeeds(cudaMemcpy(&value, data_ + i, sizeof value, cudaMemcpyDefault));
    return value;
  }

 private:
  int* data_ = nullptr;
  bool is_pinned_;
};

inline int run(int count, char** arguments, std::initializer_list<test_case> cases) {
  for (const test_case& one : cases) {
    if (count < 2 || one.name != arguments[1]) continue;
    one.run(count == 2);
    succeeds(cudaDeviceSynchronize());
    return 0;
  }
  std::fputs("there is no such case\n", stderr);
  return 2;
}

}  // namespace planted
