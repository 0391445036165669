#include <nvcc/rewrite.hpp>

#include <algorithm>

namespace gridstride::detail::nvcc {
namespace {

struct declarator {
  std::size_t name;
  std::size_t end;  // its comma or semicolon
};

/// Strips an `extern __shared__` declaration down to types and names, and returns those. Returns
/// none for any other declaration.
std::vector<declarator> strip(editor& edits, range one) {
  const source& code = edits.code;
  if (!code.has(one, {"__shared__"}) || !code.has(one, {"extern"})) return {};
  const std::size_t end = code.find(one, {";"});
  if (end == one.last) throw source_error(code[one.first], "expected ';' after this declaration");
  for (std::size_t i = one.first; i < end; i = code.next(i)) {
    // Dynamic shared memory starts on a 1024-byte boundary, which satisfies any `__align__`.
    edits.erase({i, skip_attributes(code, i)});
    if (code[i].is_any({"extern", "__shared__"})) edits.erase({i, i + 1});
  }
  std::vector<declarator> found;
  for (const range item : split_list(code, {one.first, end})) {
    const std::size_t name = find_name(code, item);
    if (name == item.last || code[name].is_any({"extern", "__shared__"}))
      throw source_error(code[item.first], "cannot find the name of this shared array");
    found.push_back({name, item.last});
  }
  return found;
}

bool mentions(const source& code, range within, std::string_view name) {
  for (std::size_t i = within.first; i < within.last; ++i) {
    if (code[i] == name) return true;
  }
  return false;
}

/// The statement that holds the specifier at `i`.
range statement_at(const source& code, std::size_t i, range body) {
  std::size_t first = i;
  while (!code[first - 1].is_any({";", "{", "}", ":", "("}) &&
         code[first - 1].type != token::kind::directive && first > body.first)
    first = code[first - 1].closes() ? code.partner(first - 1) : first - 1;
  return {first, std::min(code.find({i, body.last}, {";"}) + 1, body.last)};
}

}  // namespace

void hide_shared_construction(editor& edits, range body) {
  const source& code = edits.code;
  for (std::size_t i = body.first; i < body.last; ++i) {
    if (code[i] != "__shared__") continue;
    const range statement = statement_at(code, i, body);
    if (code.has(statement, {"extern"})) continue;
    edits.insert_before(statement.first, support + "observe_accesses(false);");
    edits.insert_after(statement.last - 1, support + "observe_accesses(true);");
  }
}

// Each block has its memory at a different address, so a global array becomes only a type, from
// which the functions that use it make a reference.
bool dynamic_shared_arrays::rewrite_global(range one, const std::string& scope) {
  const std::vector<declarator> arrays = strip(edits_, one);
  for (const declarator& array : arrays) {
    const std::string_view name = edits_.code[array.name].text;
    const std::string type = "__type_of_" + std::string(name);
    edits_.replace(array.name, type);
    std::erase_if(globals_, [&](const global_array& older) { return older.name == name; });
    globals_.push_back({name, scope + type});
  }
  if (!arrays.empty()) edits_.insert_before(one.first, "typedef ");
  return !arrays.empty();
}

void dynamic_shared_arrays::rewrite_function(range head, range body) {
  const source& code = edits_.code;
  const std::string binding = " __attribute__((unused)) = " + support + "dynamic_shared_memory{}";
  for (std::size_t i = body.first; i < body.last; ++i) {
    if (code[i] != "__shared__") continue;
    for (const declarator& array : strip(edits_, statement_at(code, i, body))) {
      edits_.replace(array.name, "(&" + std::string(code[array.name].text) + ")");
      edits_.insert_before(array.end, binding);
    }
  }

  std::string references;
  for (const auto& [name, type] : globals_) {
    if (mentions(code, body, name) && !mentions(code, head, name))
      references.append(type).append("& ").append(name).append(binding).append(";");
  }
  if (references.empty()) return;
  // In a scope of their own, so that the function may declare the same names.
  edits_.insert_before(body.first + 1, references + "{");
  edits_.insert_before(body.last - 1, "}");
}

}  // namespace gridstride::detail::nvcc
