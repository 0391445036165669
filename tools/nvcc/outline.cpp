#include <nvcc/outline.hpp>

#include <algorithm>

namespace gridstride::detail::nvcc {
namespace {

using kind = declaration::kind;

constexpr int max_depth = 256;

/// Whether the token at `i` starts the definition of a class, unlike `template <class T>`.
bool starts_class(const source& code, std::size_t i) {
  if (!code[i].is_any({"class", "struct", "union"}) || code[i - 1] == "enum") return false;
  i = skip_attributes(code, i + 1);
  if (code[i].is_word()) ++i;
  while (code[i] == "::" && code[i + 1].is_word()) i += 2;
  return code[i].is_any({"{", ":", "<", "final"});
}

/// Whether the braces at `i` are part of an expression or of a member initialiser.
bool is_operand(const source& code, std::size_t i) {
  const std::size_t before = code[i - 1] == ")" ? code.partner(i - 1) - 1 : i - 1;
  return (code[before] == "requires" && (before == i - 1 || !code[before - 1].closes()) &&
          code[before - 1].is_any({"requires", "=", "&&", "||", "!"})) ||
         code[code.next(i)].is_any({",", ">", ".", "{", "(", "&&", "||", "=", "==", "?", "..."});
}

std::vector<declaration> declarations_in(const source& code, range within, int depth);

declaration parse(const source& code, range rest, int depth) {
  declaration found{.all = rest};
  const std::size_t first = rest.first;
  const auto end_at = [&](std::size_t last) {
    found.all.last = std::min(last, rest.last);
    if (found.type == kind::scope || found.type == kind::type)
      found.members = declarations_in(code, found.inside(), depth + 1);
    return std::move(found);
  };
  if (code[first].type == token::kind::directive) return end_at(first + 1);
  if (code[first].is_any({"public", "protected", "private"})) return end_at(first + 2);

  bool is_class = false;
  bool has_parameters = false;
  for (std::size_t i = first; i < rest.last; i = code.next(i)) {
    if (code[i] == ";") return end_at(i + 1);
    is_class = is_class || starts_class(code, i);
    has_parameters = has_parameters || code[i] == "(";
    if (code[i] != "{" || !found.body.empty()) continue;

    const range braces{i, code.next(i)};
    if (code.has({first, i}, {"namespace"}) || code[i - 1].type == token::kind::literal) {
      found.type = kind::scope;
    } else if (!is_operand(code, i)) {
      if (is_class) found.type = kind::type;
      else if (has_parameters && code[i - 1] != "=" && !code.has({first, i}, {"enum"}))
        found.type = kind::function;
    }
    if (found.type == kind::other) continue;
    found.body = braces;
    if (found.type == kind::type) continue;  // declarators may follow
    return end_at(braces.last + (code[braces.last] == ";" ? 1 : 0));
  }
  return end_at(rest.last);
}

std::vector<declaration> declarations_in(const source& code, range within, int depth) {
  if (depth > max_depth) throw source_error(code[within.first], "scopes are nested too deeply");
  std::vector<declaration> found;
  for (; !within.empty(); within.first = found.back().all.last)
    found.push_back(parse(code, within, depth));
  return found;
}

}  // namespace

std::vector<declaration> outline(const source& code) {
  return declarations_in(code, {0, code.size()}, 0);
}

execution_space space_of(const source& code, range head) {
  const bool device = code.has(head, {"__device__", "__global__"});
  return {.host = !device || code.has(head, {"__host__"}), .device = device};
}

std::size_t skip_attributes(const source& code, std::size_t i) {
  for (;;) {
    if (code[i].is_any({"__attribute__", "alignas"}) && code[i + 1] == "(") i = code.next(i + 1);
    else if (code[i] == "[" && code[i + 1] == "[") i = code.next(i);
    else return i;
  }
}

std::size_t skip_angles(const source& code, std::size_t i, std::size_t limit) {
  int depth = 1;
  for (++i; i < limit; i = code.next(i)) {
    const bool is_shift = code[i + 1] == "<";
    if (code[i] == "<" && code[i - 1].is_word() && !is_shift) ++depth;
    if (code[i] == ">" && --depth == 0) return i + 1;
  }
  return limit;
}

std::size_t skip_template_heads(const source& code, range head) {
  std::size_t i = head.first;
  while (i < head.last && code[i] == "template" && code[i + 1] == "<")
    i = skip_angles(code, i + 1, head.last);
  return i;
}

std::size_t find_name(const source& code, range head) {
  std::size_t name = head.last;
  std::size_t i = skip_template_heads(code, head);
  while ((i = skip_attributes(code, i)) < head.last) {
    if (code[i] == "operator") return i + 1;
    if (code[i].is_any({"decltype", "explicit", "requires"}) && code[i + 1] == "(") ++i;
    else if (code[i] == "(" && code[i + 1].is_any({"*", "&"}) && code[i + 2].is_word())
      return i + 2;
    else if (code[i].is_any({"(", "[", "{", "=", ":", ",", ";"})) break;
    else if (code[i].is_word() && code[i] != "final") name = i;
    i = code[i] == "<" ? skip_angles(code, i, head.last) : code.next(i);
  }
  return name;
}

std::vector<range> split_list(const source& code, range list) {
  std::vector<range> items;
  std::size_t first = list.first;
  for (std::size_t i = first; i < list.last;) {
    if (code[i] == ",") {
      items.push_back({first, i});
      first = i + 1;
    }
    // A `<` that nothing closes is a comparison.
    const std::size_t unclosed = list.last + 1;
    const bool may_open = code[i] == "<" && code[i - 1].is_word();
    const std::size_t past = may_open ? skip_angles(code, i, unclosed) : unclosed;
    i = past != unclosed ? past : code.next(i);
  }
  if (first < list.last) items.push_back({first, list.last});
  return items;
}

std::vector<device_lambda> device_lambdas(const source& code, range within) {
  std::vector<device_lambda> found;
  for (std::size_t i = within.first; i < within.last; ++i) {
    if (code[i] != "]" || !code[i + 1].is_any({"__device__", "__host__"})) continue;
    const std::size_t open = code.find({i + 1, within.last}, {"{", ";", ")", "}"});
    if (code[open] != "{" || open == within.last || !space_of(code, {i + 1, open}).device) continue;
    found.push_back({{i + 1, open}, {open, code.next(open)}});
    i = code.partner(open);
  }
  return found;
}

}  // namespace gridstride::detail::nvcc
