#include "symbols.hpp"

#include <charconv>
#include <utility>

namespace gridstride::detail::ptx {
namespace {

/// What the statements decoded so far have left for later ones. A statement is decoded when it
/// first runs, and so after any that declares a register for it.
struct lasting_names {
  std::size_t id_of(const std::string& name) {
    for (std::size_t id = 0; id < used.size(); ++id)
      if (used[id] == name) return id;
    used.push_back(name);
    return used.size() - 1;
  }

  std::vector<declaration> declared;
  std::vector<std::string> used;
};

/// Never destroyed, since a static object's destructor may launch a kernel.
lasting_names& lasting() {
  static constinit lasting_names* names = nullptr;
  if (names == nullptr) names = new lasting_names;
  return *names;
}

}  // namespace

bool declaration::covers(const std::string& used) const {
  if (count == 0) return used == name;
  if (!used.starts_with(name)) return false;
  std::uint64_t index = 0;
  const char* const end = used.data() + used.size();
  const auto [stop, error] = std::from_chars(used.data() + name.size(), end, index);
  return error == std::errc{} && stop == end && index < count;
}

// A branch may go forward, and a register's life depends on whether its scope will close. So the
// scopes and labels are found first.
symbols::symbols(const std::vector<statement>& items, program& code) : code_(code) {
  scopes_.push_back({.parent = 0});
  int in = 0;
  for (const statement& item : items) {
    if (item.is == statement::form::label) {
      scope_at(in).labels.push_back(item.name);
    } else if (item.is == statement::form::open_scope) {
      scopes_.push_back({.parent = in});
      in = static_cast<int>(scopes_.size()) - 1;
    } else if (item.is == statement::form::close_scope && in != 0) {
      scope_at(in).is_closed = true;
      in = scope_at(in).parent;
    }
  }
}

void symbols::open_scope() { current_ = ++opened_; }

void symbols::close_scope() {
  while (!declared_.empty() && declared_.back().scope == current_) declared_.pop_back();
  current_ = scope_at(current_).parent;
}

void symbols::declare(const statement& registers) {
  const bool is_local = scope_at(current_).is_closed;
  for (const term& each : registers.operands) {
    (is_local ? declared_ : lasting().declared)
        .push_back({each.name, each.value, registers.name.ends_with(".pred"),
                    is_local ? current_ : lasts});
  }
}

void symbols::place_label(const std::string& name) {
  const slot target = bind({name + ':', current_});
  code_.initial_frame[static_cast<std::size_t>(target)].low = code_.steps.size();
}

slot symbols::constant(std::uint64_t value) {
  code_.initial_frame.push_back({value, 0});
  return static_cast<slot>(code_.initial_frame.size() - 1);
}

const declaration* symbols::find_declaration(const std::string& name) const {
  const declaration* newest = nullptr;
  for (const std::vector<declaration>* list : {&std::as_const(lasting().declared), &declared_}) {
    for (const declaration& each : *list)
      if (each.covers(name)) newest = &each;
  }
  return newest;
}

std::optional<slot> symbols::find_register(const std::string& name, int component) {
  const declaration* const found = find_declaration(name);
  if (found == nullptr) return std::nullopt;
  return bind({name + '.' + static_cast<char>('0' + component), found->scope});
}

std::optional<slot> symbols::find_label(const std::string& name) {
  for (int in = current_;; in = scope_at(in).parent) {
    for (const std::string& label : scope_at(in).labels)
      if (label == name) return bind({name + ':', in});
    if (in == 0) return std::nullopt;
  }
}

/// A name gets its slot when it is first used, so `.reg .b32 r<1000>` costs nothing.
slot symbols::bind(symbol wanted) {
  for (const symbol& each : bound_)
    if (each.scope == wanted.scope && each.name == wanted.name) return each.at;
  wanted.at = temporary();
  if (wanted.scope == lasts) code_.lasting.push_back({wanted.at, lasting().id_of(wanted.name)});
  return bound_.emplace_back(std::move(wanted)).at;
}

}  // namespace gridstride::detail::ptx
