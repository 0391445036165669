// Turns preprocessed CUDA into C++ for the emulator. Each part of the language has a function here
// and a file of its own.
#pragma once

#include <nvcc/editor.hpp>
#include <nvcc/outline.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace gridstride::detail::nvcc {

struct rewrite_options {
  bool is_relocatable = false;  // -rdc: device variables are shared between files
  bool watches_races = false;
  bool is_checked = false;
  int shared_spacing = 0;  // aligns each `__shared__` variable, to leave room for red zones
};

/// Takes the preprocessor's output for the two passes. Throws `source_error`.
std::string rewrite(std::string_view host, std::string_view device, rewrite_options options);

/// The namespace of what rewritten code calls.
inline const std::string support = "::gridstride::detail::nvcc::";

/// The attribute that the prelude makes of `__launch_bounds__`.
inline constexpr std::string_view launch_bounds = "__gridstride_launch_bounds";

/// `k<<<c>>>(a)` becomes `(push_configuration(c), k(a))`, which leaves overloads, deduction and
/// default arguments to the compiler.
void rewrite_launches(editor& edits);

/// Makes a call to a `__global__` function launch it, unless a GPU thread is starting there.
/// `scope` qualifies names in its namespace.
void rewrite_kernel(editor& edits, const declaration& kernel, const std::string& scope);

/// Hands each `asm` statement in some device code to the PTX interpreter.
void rewrite_inline_ptx(editor& edits, range body);

/// Lets other threads run during a device function's loops and `volatile` accesses.
void insert_yields(editor& edits, range head, range body);

/// Hides from the race detector the check, on each pass through the declaration of a `__shared__`
/// object, of whether it has been constructed. A GPU makes no such check.
void hide_shared_construction(editor& edits, range body);

/// Binds the `extern __shared__` arrays to the block's dynamic shared memory.
class dynamic_shared_arrays {
 public:
  explicit dynamic_shared_arrays(editor& edits) : edits_(edits) {}

  /// Returns whether `one`, which is outside any function, declares such arrays.
  bool rewrite_global(range one, const std::string& scope);

  /// Binds the arrays that a device function declares, and the global ones that it uses.
  void rewrite_function(range head, range body);

 private:
  struct global_array {
    std::string_view name;
    std::string type;
  };

  editor& edits_;
  std::vector<global_array> globals_;
};

}  // namespace gridstride::detail::nvcc
