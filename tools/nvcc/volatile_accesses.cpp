// A fiber runs until it has to wait, but code that uses `volatile` relies on the other threads
// running meanwhile: to set a flag that it spins on, or to keep up with it in a warp-synchronous
// reduction. So its loops yield, and its assignments wait for the rest of the warp, once after
// reading and once after writing.
#include <nvcc/rewrite.hpp>

#include <set>

namespace gridstride::detail::nvcc {
namespace {

class volatile_names {
 public:
  volatile_names(const source& code, range function) : code_(code) {
    for (std::size_t i = function.first; i < function.last; ++i) {
      if (!is_qualifier(i)) continue;
      const std::size_t end = code.find({i, function.last}, {";", ")", ">", "=", ",", "{"});
      const std::size_t name = find_name(code, {i, end});
      if (name < end && name > i + (code[i - 1].is_word() ? 0 : 1) && code[end] != ">")
        names_.insert(code[name].text);
    }
  }

  /// Whether `tokens` use a volatile variable of the function, or cast to a volatile type.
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
};

/// The condition of the loop whose keyword is at `i`.
range condition_of(const source& code, std::size_t i) {
  const range inside{i + 2, code.partner(i + 1)};
  if (code[i] == "while") return inside;
  const std::size_t first = code.find(inside, {";"}) + 1;
  return {first, code.find({first, inside.last}, {";"})};
}

/// Where the statement that assigns to `a[i]`, `*p` or `p->x` with the operator at `i` starts, or
/// `i` if that is not such a statement.
std::size_t start_of_assignment(const source& code, std::size_t i) {
  std::size_t first = i;
  while (code[first - 1] == "]" || code[first - 2].is_any({".", "->"}))
    first = code[first - 1] == "]" ? code.partner(first - 1) : first - 2;
  if (!code[--first].is_word()) return i;
  if (code[first - 1] == "*") --first;
  const token& before = code[first - 1];
  const bool follows_condition =
      before == ")" && code[code.partner(first - 1) - 1].is_any({"if", "for", "while"});
  return before.is_any({";", "{", "}", "else"}) || follows_condition ? first : i;
}

}  // namespace

void rewrite_volatile_accesses(editor& edits, range head, range body) {
  const source& code = edits.code;
  if (space_of(code, head).host) return;
  const volatile_names names(code, {head.first, body.last});
  for (std::size_t i = body.first; i < body.last; ++i) {
    if (code[i].is_any({"while", "for"}) && code[i + 1] == "(") {
      const range condition = condition_of(code, i);
      if (names.appear_in(condition)) edits.insert_before(condition.first, support + "spin(), ");
      i = code.partner(i + 1);
    } else if (code[i].is_any({"=", "+=", "-=", "*=", "&=", "|=", "^="}) && code[i + 1] != "{") {
      const std::size_t first = start_of_assignment(code, i);
      const std::size_t end = code.find({i, body.last}, {";", ",", ")", "}", "]"});
      if (first == i || code[end] != ";" || !names.appear_in({first, end})) continue;
      if (names.appear_in({first, i})) {
        // The right side of an assignment is evaluated first, and a temporary lasts to the end.
        edits.insert_after(i, support + "lockstep{}.after_reading(");
        edits.insert_before(end, ")");
      } else {
        edits.insert_before(end, ", " + support + "spin()");
      }
      i = end;
    }
  }
}

}  // namespace gridstride::detail::nvcc
