// A fiber runs until it has to wait, but some device code relies on other threads running
// meanwhile: to set a flag that it spins on, or to keep up with it in a warp-synchronous reduction.
// So open-ended loops yield now and then, and an assignment to volatile memory waits for the rest
// of the warp, once after reading and once after writing.
#include <nvcc/rewrite.hpp>

#include <set>

namespace gridstride::detail::nvcc {
namespace {

/// The variables that a function declares with `volatile`.
class volatile_names {
 public:
  volatile_names(const source& code, range function) : code_(code) {
    for (std::size_t i = function.first; i < function.last; ++i) {
      if (!is_qualifier(i)) continue;
      const std::size_t end = code.find({i, function.last}, {";", ")", ">", "{"});
      if (code[end] == ">" && !code.has({i, end}, {"="})) continue;  // the type of a cast
      for (const range declarator : split_list(code, {i, end})) {
        const std::size_t name = find_name(code, declarator);
        if (name < declarator.last && code[name + 1] != "*") names_.insert(code[name].text);
        if (code[end] == ")") break;  // the next parameter has a type of its own
      }
      is_used_ = true;
    }
  }

  [[nodiscard]] bool is_used() const { return is_used_; }

  /// Whether `tokens` use one of them, or cast to a volatile type.
  [[nodiscard]] bool appear_in(range tokens) const {
    for (std::size_t i = tokens.first; i < tokens.last; ++i) {
      if (is_qualifier(i) || names_.contains(code_[i].text)) return true;
    }
    return false;
  }

 private:
  [[nodiscard]] bool is_qualifier(std::size_t i) const {
    return code_[i] == "volatile" && !code_[i - 1].is_any({"asm", "__asm__", "__asm"});
  }

  const source& code_;
  std::set<std::string_view> names_;
  bool is_used_ = false;
};

void rewrite_loop(editor& edits, std::size_t keyword, const volatile_names& names) {
  const source& code = edits.code;
  range condition{keyword + 2, code.partner(keyword + 1)};
  if (code[keyword] == "for") {
    const std::size_t first = code.find(condition, {";"}) + 1;
    if (first > condition.last) return;  // over a range
    condition = {first, code.find({first, condition.last}, {";"})};
    if (!condition.empty() && !names.appear_in(condition)) return;
  }
  const bool declares = code.has(condition, {"="}) && code[condition.first + 1] != "=";
  if (declares || code[condition.first] == "false" || code[condition.first] == "0") return;
  edits.insert_before(condition.first, support + "next_turn(" +
                                           (names.is_used() ? "true" : "false") +
                                           (condition.empty() ? "), true" : "), "));
}

/// Where the `x`, `a[i]`, `*p` or `p->x` that is assigned to at `i` starts, or `i` if that
/// assignment is not the last thing that its statement does.
std::size_t start_of_target(const source& code, std::size_t i) {
  std::size_t first = i;
  while (code[first - 1] == "]" || code[first - 2].is_any({".", "->"}))
    first = code[first - 1] == "]" ? code.partner(first - 1) : first - 2;
  if (!code[--first].is_word()) return i;
  if (code[first - 1] == "*") --first;
  const token& before = code[first - 1];
  const bool follows_condition =
      before == ")" && code[code.partner(first - 1) - 1].is_any({"if", "for", "while"});
  return before.is_any({";", "{", "}", "else", "="}) || follows_condition ? first : i;
}

/// Returns the last token that it has dealt with.
std::size_t rewrite_assignment(editor& edits, range rest, const volatile_names& names) {
  const source& code = edits.code;
  const std::size_t i = rest.first;
  const std::size_t end = code.find(rest, {";", ",", ")", "}", "]"});
  if (code[i + 1] == "{" || code[end] != ";" || !names.appear_in({start_of_target(code, i), i}))
    return i;
  // The right side of an assignment is evaluated first, and a temporary lasts until the semicolon.
  edits.insert_after(i, support + "lockstep{}.after_reading(");
  edits.insert_before(end, ")");
  return end;
}

}  // namespace

void insert_yields(editor& edits, range head, range body) {
  const source& code = edits.code;
  if (code[body.first].is_system || space_of(code, head).host) return;
  const volatile_names names(code, {head.first, body.last});
  for (std::size_t i = body.first; i < body.last; ++i) {
    if (code[i].is_any({"while", "for"}) && code[i + 1] == "(") {
      rewrite_loop(edits, i, names);
      i = code.partner(i + 1);
    } else if (names.is_used() && code[i].is_any({"=", "+=", "-=", "*=", "&=", "|=", "^="})) {
      i = rewrite_assignment(edits, {i, body.last}, names);
    }
  }
}

}  // namespace gridstride::detail::nvcc
