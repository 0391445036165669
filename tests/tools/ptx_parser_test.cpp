// The grammar of inline PTX.
#include <catch2/catch_test_macros.hpp>

#include "ptx/parser.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

namespace {

namespace ptx = gridstride::detail::ptx;
using form = ptx::term::form;

constexpr std::string_view valid[] = {
    "",
    "trap",
    "mov.u32 %0, %%laneid;",
    "mov.u32 %0, %tid.x;",
    "ld .global .v2.u32 {%0, _}, [%1 + 8];",
    "ld.shared::cta.L2::128B.b32 %0, [%1+-4];",
    "{\n\t.reg .pred p, %%q;\n\t.reg.b32 r<4>, __$t;\n\tshfl.sync.up.b32 r0|p, %1, 1, 0, -1;\n}",
    "again: @!p bra again; done%=:",
    "add.f32 %0, 0f3F800000, -1.5e-3; // a comment may hold %9\n /* or ; */",
    "vadd4.u32.s32.u32.sat %0.b10, %1.b0123, %2, %3;",
    "tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%0, {%1, %2}];",
    "frobnicate.twice %0;",
    "call (result), f, (a, b);",
    ".pragma \"nounroll; really\";",
    ".shared .align 16 .b8 buffer[128]; mov.u32 %0, buffer[4];",
    // Parts that another statement completes.
    "{ .reg .u32 kept;",
    "mov.u32 %0, kept; }",
    // Operands that are written into the text.
    "add.f32%1 %0, %2, %3;",
    "%0",
    "ld.v%3.u32 {%0, %1}, [%2 + 4 * %3];",
};

ptx::term operand(const std::string& text) {
  return ptx::parse("op " + text + ";", 4).at(0).operands.at(0);
}

}  // namespace

TEST_CASE("grammatical PTX is accepted, whatever its instructions") {
  for (const std::string_view text : valid) {
    CAPTURE(text);
    const auto error = ptx::check_syntax(text, 4);
    CHECK((error ? error->reason : "").empty());
  }
}

TEST_CASE("bad PTX gets its line and a reason") {
  const struct {
    std::string text;
    int line;
    std::string_view reason;
  } cases[] = {
      {"mov.u32 %0, %2;", 0, "%2 is not an operand"},
      {"mov.u32 %0, %99999999999999999999;", 0, "is not an operand"},
      {"trap;\nadd.u32 %0, %1 %1;", 1, "expected ',' or ';'"},
      {"add.u32 %0, , %1;", 0, "expected an operand"},
      {"\n\nld.u32 %0, [%1;", 2, "expected ']'"},
      {"mov.b64 {%0, %1, 3;", 0, "expected '}'"},
      {"add..u32 %0;", 0, "a name after '.'"},
      {".reg x;", 0, "expected a type"},
      {".reg .b32 r<4;", 0, "expected '>'"},
      {"mov.u32 %0, 0x;", 0, "bad number '0x'"},
      {"mov.u32 %0, 09;", 0, "bad number"},
      {"mov.f32 %0, 0f3F80;", 0, "bad number"},
      {"mov.u32 %0, 1 / 0;", 0, "division by zero"},
      {"trap;\n/* never closed\n", 1, "unterminated comment"},
      {"@p", 0, "expected an instruction at the end"},
      {"\x01", 0, "a character that PTX does not allow"},
      {"mov.u32 %0, " + std::string(100'000, '('), 0, "nested too deeply"},
  };
  for (const auto& each : cases) {
    CAPTURE(each.text.substr(0, 50));
    const auto error = ptx::check_syntax(each.text, 2).value_or(ptx::syntax_error{-1, ""});
    CAPTURE(error.reason);
    CHECK(error.line == each.line);
    CHECK(error.reason.find(each.reason) != std::string::npos);
  }
}

TEST_CASE("literals and constant expressions are evaluated") {
  CHECK(operand("0xFFU").value == 255);
  CHECK(operand("017").value == 15);
  CHECK(operand("0b101").value == 5);
  CHECK(operand("-1").value == ~std::uint64_t{0});
  CHECK(operand("2 + 3 * 4 - (1 << 2)").value == 10);
  CHECK(operand("(0xF0 & 0xCC) | ~0xAA & 0xFF").value == 0xd5);
  CHECK(operand("-7 / 2 < -2 ? WARP_SZ : 7 %% 4").value == 32);
  CHECK(operand("-0f3F800000").value == 0xbf800000);
  CHECK(operand("2.5e-1").value == std::bit_cast<std::uint64_t>(0.25));
}

TEST_CASE("operands keep their structure") {
  const ptx::term sum = operand("[%2 + 16 - 4]").parts.at(0);
  CHECK(sum.is == form::sum);
  CHECK(sum.parts.at(0).is == form::argument);
  CHECK(sum.parts.at(0).value == 2);
  CHECK(sum.parts.at(1).value == 12);

  CHECK(operand("%0|p").is == form::pair);
  CHECK(operand("{a, b, c}").parts.size() == 3);
  CHECK(operand("%%ctaid.y").name == "%ctaid");
  CHECK(operand("%%ctaid.y").selector == "y");
}

TEST_CASE("any text gives success, or a message with a line within the text") {
  constexpr std::string_view alphabet = "%%%0019..,,;;::{}[]()<>@!|?+-*/\"\\ \n\t_$=~&xfdeUp";
  std::mt19937 random(1);
  const auto below = [&](std::size_t end) { return random() % end; };

  int rejected = 0;
  constexpr int trials = 20'000;
  for (int trial = 0; trial < trials; ++trial) {
    std::string text(valid[below(std::size(valid))]);  // one is empty, so some text is all random
    for (std::size_t edits = 1 + below(text.empty() ? 40 : 4); edits > 0; --edits) {
      const std::size_t at = below(text.size() + 1);
      switch (below(5)) {
        case 0: text.erase(at, below(6)); break;
        case 1: text.insert(at, text.substr(below(text.size() + 1), below(20))); break;
        case 2: text.insert(at, 1, static_cast<char>(below(256))); break;
        default: text.insert(at, 1, alphabet[below(alphabet.size())]);
      }
    }
    const auto error = ptx::check_syntax(text, 4);
    if (!error) continue;
    ++rejected;
    const auto last_line = std::count(text.begin(), text.end(), '\n');
    if (error->line < 0 || error->line > last_line || error->reason.empty()) FAIL(text);
  }
  CHECK(rejected > trials / 10);
  CHECK(rejected < trials * 9 / 10);
}
