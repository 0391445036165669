// The grammar of the text of an `asm` statement. It knows no instruction by name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gridstride::detail::ptx {

struct syntax_error {
  int line;  // within the text, from 0
  std::string reason;
};

/// An operand of an instruction, or a part of one. Constant expressions are already folded.
struct term {
  enum class form {
    argument,  // `%2`, with 2 as the `value`
    name,      // a register, a label, a variable or the sink `_`
    integer,
    single_real,  // `0f3f800000`, with its bits as the `value`
    double_real,  // any other floating-point literal, likewise
    vector,       // `{a, b}`
    address,      // `[a]`, or `[a, b]` for a texture
    pair,         // `a|p`
    logical_not,
    minus,
    sum,    // `a + 4`, or `a - 4` as `a + -4`
    other,  // grammatical, but of no use to an instruction that the emulator has
  };

  form is = form::other;
  std::uint64_t value = 0;
  std::string name = {};
  std::string selector = {};  // the `x` of `%tid.x`, or the `b0` of `%1.b0`
  std::vector<term> parts = {};
};

/// One item of the text, in the order written.
struct statement {
  enum class form { instruction, label, registers, directive, open_scope, close_scope };

  form is = form::instruction;
  /// As written, less any spaces: `ld.global.u32`, `loop`, `.reg.v2.b32` or `.pragma`.
  std::string name = {};
  std::optional<term> guard = {};
  /// For `registers`, their names. That of `r<4>` has 4 as its `value`.
  std::vector<term> operands = {};
};

/// Parses the text of an `asm` statement with that many `operands`, or throws a `syntax_error`.
/// Scopes need not balance and names need not be declared: another statement may see to that.
std::vector<statement> parse(std::string_view text, int operands);

/// The first error that `parse` finds.
std::optional<syntax_error> check_syntax(std::string_view text, int operands);

}  // namespace gridstride::detail::ptx
