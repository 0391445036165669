#include <nvcc/rewrite.hpp>

namespace gridstride::detail::nvcc {
namespace {

bool is_triple(const source& code, std::size_t i, std::string_view chevron) {
  return code[i] == chevron && code[i + 1] == chevron && code[i + 2] == chevron;
}

bool is_name(const token& one) {
  return one.is_word() && !one.is_any({"if", "for", "while", "switch", "constexpr", "else", "do",
                                       "return", "co_return", "case", "default"});
}

/// The `<` that the `>` at `close` closes.
std::size_t start_of_template_arguments(const source& code, std::size_t close) {
  int depth = 0;
  for (std::size_t i = close; i < code.size() && !code[i].opens() && code[i] != ";"; --i) {
    if (code[i].closes()) i = code.partner(i);
    else if (code[i] == ">") ++depth;
    else if (code[i] == "<" && code[i - 1].is_word() && code[i + 1] != "<" && --depth == 0)
      return i;
  }
  throw source_error(code[close], "cannot find where the kernel's template arguments begin");
}

/// The start of the postfix expression that ends before `last`, such as `ns::k<T>` or
/// `(*table)[i]`.
std::size_t start_of_kernel(const source& code, std::size_t last) {
  std::size_t first = last;
  for (;;) {
    while (code[first - 1].is_any({")", "]"})) {
      const std::size_t open = code.partner(first - 1);
      // Before a parenthesised kernel, there may be the condition of an `if`.
      if (first != last && code[open - 1].is_word() && !is_name(code[open - 1])) return first;
      first = open;
    }
    if (code[first - 1] == ">") first = start_of_template_arguments(code, first - 1);
    if (is_name(code[first - 1])) --first;
    if (first == last) throw source_error(code[last], "expected a kernel before '<<<'");
    if (code[first - 1] == "template") --first;
    if (!code[first - 1].is_any({"::", ".", "->"})) return first;
    --first;
    if (code[first] == "::" && !is_name(code[first - 1]) && code[first - 1] != ">") return first;
  }
}

/// The `>>>` that ends the configuration which starts at `first`.
std::size_t end_of_configuration(const source& code, std::size_t first) {
  for (std::size_t i = first; i < code.size() && code[i] != ";" && !code[i].closes();
       i = code.next(i)) {
    if (!is_triple(code, i, ">") || code[i + 3] == ">") continue;
    if (code[i + 3] != "(")
      throw source_error(code[i], "expected the kernel's arguments after '>>>'");
    return i;
  }
  throw source_error(code[first - 1], "expected '>>>' to end the launch configuration");
}

}  // namespace

void rewrite_launches(editor& edits) {
  const source& code = edits.code;
  const std::string push = "(" + support + "push_configuration(";
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (!is_triple(code, i, "<") || code[i - 1] == "operator") continue;
    const std::size_t kernel = start_of_kernel(code, i);
    const std::size_t close = end_of_configuration(code, i + 3);
    if (!code.has({i + 3, close}, {","}))
      throw source_error(code[i], "a launch configuration needs a grid and a block");
    const std::string configuration = push + edits.text_of({i + 3, close}) + "), ";
    edits.erase({i, close + 3});
    edits.insert_before(kernel, configuration);
    edits.insert_after(code.partner(close + 3), ")");
    i = close + 2;
  }
}

}  // namespace gridstride::detail::nvcc
