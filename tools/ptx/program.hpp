// A decoded `asm` statement.
#pragma once

#include "frame.hpp"

#include <cstddef>
#include <string_view>
#include <vector>

namespace gridstride::detail::ptx {

struct step {
  step_function run;
  std::vector<std::byte> closure;
};

/// A register that outlives the statement: the carry flag, or one declared outside any pair of
/// braces that the statement holds. Its `id` is the same in every statement.
struct lasting_register {
  slot at;
  std::size_t id;
};

struct program {
  std::vector<step> steps;
  std::vector<register_value> initial_frame;  // the arguments come first
  std::vector<lasting_register> lasting;
};

/// Decodes a text in which "n" and "C" operands are already written out. This cannot fail: what the
/// emulator lacks becomes a step that reports it.
program assemble(std::string_view text, int arguments);

}  // namespace gridstride::detail::ptx
