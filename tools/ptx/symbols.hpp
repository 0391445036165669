// The names that a statement can see, and the slots that they stand for.
#pragma once

#include "parser.hpp"
#include "program.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gridstride::detail::ptx {

/// One name of a `.reg` directive.
struct declaration {
  bool covers(const std::string& used) const;

  std::string name;
  std::uint64_t count;  // 4 for `r<4>`, which declares r0 to r3; otherwise 0
  bool is_predicate;
  int scope = 0;
};

/// Follows a statement's items in order, and lays out the frame of its `program`.
class symbols {
 public:
  symbols(const std::vector<statement>& items, program& code);

  void open_scope();
  void close_scope();
  void declare(const statement& registers);
  /// Points a label at the next step.
  void place_label(const std::string& name);

  slot constant(std::uint64_t value);
  slot temporary() { return constant(0); }
  slot hidden_register(const char* name) { return bind({name, lasts}); }

  const declaration* find_declaration(const std::string& name) const;
  /// A `component` is an index into a vector register.
  std::optional<slot> find_register(const std::string& name, int component);
  /// A slot that holds the index of the step that the label marks.
  std::optional<slot> find_label(const std::string& name);

 private:
  static constexpr int lasts = -1;  // the scope of what outlives the statement

  struct scope {
    int parent;
    bool is_closed = false;
    std::vector<std::string> labels = {};
  };

  struct symbol {
    std::string name;
    int scope;
    slot at = {};
  };

  scope& scope_at(int index) { return scopes_[static_cast<std::size_t>(index)]; }
  slot bind(symbol wanted);

  program& code_;
  std::vector<scope> scopes_;  // in the order that they open; the first is the whole statement
  int opened_ = 0;
  int current_ = 0;
  std::vector<declaration> declared_;
  std::vector<symbol> bound_;
};

}  // namespace gridstride::detail::ptx
