#include <nvcc/rewrite.hpp>

#include <algorithm>

namespace gridstride::detail::nvcc {
namespace {

struct parameter {
  std::string name;
  bool is_pack;
};

bool is_qualifier(const token& one) {
  return one.is_any({"const", "volatile", "__restrict__", "__restrict", "register", "struct",
                     "class", "union", "enum", "typename", "template"});
}

bool is_fundamental(const token& one) {
  return one.is_any({"void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float",
                     "double", "auto", "__int128"});
}

/// The token that is a parameter's name, or before which its name would stand.
std::size_t place_of_name(const source& code, range one) {
  std::size_t i = one.first;
  bool has_type = false;
  while ((i = skip_attributes(code, i)) < one.last) {
    const token& here = code[i];
    if (here.is_any({"decltype", "__typeof__"})) {
      has_type = true;
      i = code.next(i + 1);
    } else if (here == "<") {
      i = skip_angles(code, i, one.last);
    } else if (here == "::" || is_qualifier(here) || here.is_any({"*", "&", "&&", "..."}) ||
               (here == "(" && code[i + 1].is_any({"*", "&"}))) {
      has_type = has_type && here != "::";
      ++i;
    } else if (is_fundamental(here) || (here.is_word() && !has_type)) {
      has_type = true;
      ++i;
    } else {
      return i;
    }
  }
  return one.last;
}

/// In `class T` and `template <class> class... U`, the keyword stands for the type.
std::size_t place_of_template_name(const source& code, range one) {
  std::size_t i = skip_template_heads(code, one);
  if (!code[i].is_any({"class", "typename"})) return place_of_name(code, one);
  i += code[i + 1] == "..." ? 2U : 1U;
  const std::size_t past = i < one.last && code[i].is_word() ? i + 1 : i;
  return past >= one.last || code[past] == "=" ? i : place_of_name(code, one);
}

/// Gives a name to each parameter that has none.
std::vector<parameter> name_parameters(editor& edits, range list, bool of_template) {
  const source& code = edits.code;
  std::vector<parameter> found;
  if (list.last == list.first + 1 && code[list.first] == "void") return found;
  for (const range one : split_list(code, list)) {
    const std::size_t i = (of_template ? place_of_template_name : place_of_name)(code, one);
    std::string name(code[i].text);
    if (i >= one.last || !code[i].is_word()) {
      name = "__unnamed_" + std::to_string(i);
      edits.insert_before(i, " " + name + " ");
    }
    found.push_back({name, code[i - 1] == "..."});
  }
  return found;
}

/// A list with `before` and `after` round each name.
std::string list_of(const std::vector<parameter>& parameters, const char* before = "",
                    const char* after = "") {
  std::string text;
  for (const auto& [name, is_pack] : parameters)
    text += (text.empty() ? "" : ", ") + (before + name) + after + (is_pack ? "..." : "");
  return text;
}

/// The template argument that gives a kernel's launch bounds, with its comma, if it has any.
std::string bounds_of(const source& code, range head) {
  for (std::size_t i = head.first; i < head.last; ++i) {
    if (code[i] == launch_bounds && code[i + 1] == "(")
      return ", " + support + "max_threads" + editor(code).text_of({i + 1, code.next(i + 1)});
  }
  return "";
}

}  // namespace

void rewrite_kernel(editor& edits, const declaration& kernel, const std::string& scope) {
  const source& code = edits.code;
  const range head = kernel.head();
  const std::size_t name = find_name(code, head);
  const bool has_arguments = code[name + 1] == "<";  // as an explicit specialisation may
  const std::size_t open = has_arguments ? skip_angles(code, name + 1, head.last) : name + 1;
  if (name >= head.last || code[open] != "(")
    throw source_error(code[head.first], "cannot find the name and parameters of this kernel");
  const std::vector<parameter> parameters =
      name_parameters(edits, {open + 1, code.partner(open)}, false);

  std::size_t first = name;
  while (code[first - 1] == "::" && code[first - 2].is_word() && code[first - 2] != "void")
    first -= 2;
  std::string self = edits.text_of({first, open});
  const auto hides_kernel = [&](const parameter& one) { return code[first] == one.name; };
  if (std::ranges::any_of(parameters, hides_kernel)) self = scope + self;
  if (code[head.first] == "template" && !has_arguments) {
    const range list{head.first + 2, skip_template_heads(code, head) - 1};
    self += "<" + list_of(name_parameters(edits, list, true)) + ">";
  }

  edits.insert_after(kernel.body.first,
                     "if (!" + support + "enters_kernel()) return " + support + "signature_of<" +
                         list_of(parameters, "decltype(", ")") + ">::template kernel<" + self +
                         bounds_of(code, head) + ">::launch(" + list_of(parameters) + ");");
}

}  // namespace gridstride::detail::nvcc
