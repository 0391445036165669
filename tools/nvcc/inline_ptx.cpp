#include <nvcc/rewrite.hpp>
#include <ptx/parser.hpp>

#include <algorithm>
#include <optional>

namespace gridstride::detail::nvcc {
namespace {

const std::string ptx_support = "::gridstride::detail::ptx::";

/// The characters of a string literal. Only white space and quotes are ever escaped in PTX.
std::string contents(const token& literal) {
  const std::string_view text = literal.text;
  if (text.starts_with('R'))
    return std::string(text.substr(text.find('(') + 1, text.rfind(')') - text.find('(') - 1));
  std::string out;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    const bool is_escape = text[i] == '\\';
    const char c = text[is_escape ? ++i : i];
    out += is_escape && c == 'n' ? '\n' : is_escape && (c == 't' || c == 'r') ? ' ' : c;
  }
  return out;
}

/// Turns `"=r"(x)` at `i` into `out<'r'>(x)`, and returns the token after it.
std::size_t rewrite_operand(editor& edits, std::size_t i, bool is_output) {
  const source& code = edits.code;
  std::size_t open = i;
  std::string constraint;
  for (; code[open].type == token::kind::literal; ++open) constraint += contents(code[open]);
  if (open == i || code[open] != "(")
    throw source_error(code[i], "expected an asm operand, such as \"r\"(x)");

  const char* const role = constraint.starts_with('=')   ? "out"
                           : constraint.starts_with('+') ? "inout"
                                                         : "in";
  const std::size_t letter = constraint.find_first_not_of("=+&");
  if (is_output != (letter != 0))
    throw source_error(code[i],
                       "an output's constraint starts with = or +, and an input's does not");
  if (letter + 1 != constraint.size() || constraint.find_first_of("chrlqfdnC") != letter ||
      constraint.empty())
    throw source_error(code[i], "PTX has no operand constraint \"" + constraint + '"');

  edits.erase({i, open});
  // The inner parentheses keep a comma expression whole.
  edits.insert_before(open, ", " + ptx_support + role + "<'" + constraint[letter] + "'>(");
  edits.insert_after(code.partner(open), ")");
  return code.next(open);
}

/// Rewrites the outputs, inputs and clobbers, and returns how many operands there are.
int rewrite_operands(editor& edits, range sections) {
  const source& code = edits.code;
  int operands = 0;
  int section = 0;
  for (std::size_t i = sections.first; i < sections.last;) {
    section += code[i] == ":" ? 1 : code[i] == "::" ? 2 : 0;
    if (section > 2 || code[i].is_any({":", "::", ","})) {
      edits.erase({i, i + 1});
      ++i;
    } else {
      i = rewrite_operand(edits, i, section == 1);
      ++operands;
    }
  }
  return operands;
}

/// The literal, of those that `text` is made from, in which a line of it starts.
std::size_t literal_of_line(const source& code, range text, int line) {
  std::size_t i = text.first;
  for (; i + 1 < text.last; ++i) {
    const std::string part = contents(code[i]);
    const auto breaks = static_cast<int>(std::ranges::count(part, '\n'));
    if (line < breaks || line == 0) break;
    line -= breaks;
  }
  return i;
}

void rewrite_statement(editor& edits, std::size_t keyword) {
  const source& code = edits.code;
  std::size_t open = keyword + 1;
  while (code[open].is_any({"volatile", "__volatile__", "__volatile"})) ++open;
  if (code[open] != "(" || code[open + 1].type != token::kind::literal)
    throw source_error(code[keyword], "expected '(' and a string of PTX after 'asm'");

  range literals{open + 1, open + 1};
  std::string text;
  while (code[literals.last].type == token::kind::literal) text += contents(code[literals.last++]);
  const range sections{literals.last, code.partner(open)};
  if (!sections.empty() && !code[sections.first].is_any({":", "::"}))
    throw source_error(code[sections.first], "expected ':' or ')' after the string of PTX");

  const int operands = rewrite_operands(edits, sections);
  if (const std::optional<ptx::syntax_error> error = ptx::check_syntax(text, operands))
    throw source_error(code[literal_of_line(code, literals, error->line)],
                       "in PTX: " + error->reason);
  edits.erase({keyword, open});
  edits.replace(keyword, ptx_support + "run");
  edits.insert_after(literals.last - 1, ", {}");
}

}  // namespace

void rewrite_inline_ptx(editor& edits, range body) {
  for (std::size_t i = body.first; i < body.last; ++i) {
    const token& one = edits.code[i];
    if (one.type == token::kind::word && one.is_any({"asm", "__asm__", "__asm"}))
      rewrite_statement(edits, i);
  }
}

}  // namespace gridstride::detail::nvcc
