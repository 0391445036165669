// What an instruction's definition works with. It takes the modifiers that it understands, takes
// its operands from left to right, and emits a closure that does the work. An instruction with a
// modifier or an operand left over is unsupported, so none can be ignored by mistake.
#pragma once

#include "frame.hpp"
#include "types.hpp"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <utility>

namespace gridstride::detail::ptx {

struct program;
struct statement;
struct term;
class symbols;

/// Thrown for an instruction that the emulator lacks. `part` and `name` say what is wrong with it.
struct rejection {
  std::string_view part;
  std::string_view name;
};

/// `[base + offset]`
struct address {
  slot base;
  std::uint64_t offset;
};

/// The destination `value|predicate`. Either may be absent.
struct destination_pair {
  slot value;
  slot predicate;
};

class decoder {
 public:
  decoder(const statement& instruction, symbols& names, program& code);

  std::string_view opcode() const { return opcode_; }
  [[noreturn]] void reject(std::string_view part = {}, std::string_view name = {}) const;
  /// Rejects the instruction if anything is left over.
  void finish() const;

  // Modifiers, which may come in any order.

  bool take(std::string_view modifier);
  /// The index of the first of `choices` that is present, or -1.
  int take_any(std::initializer_list<std::string_view> choices);
  /// The same, where one must be present.
  int take_one(std::initializer_list<std::string_view> choices);
  void require(std::string_view modifier) { take_one({modifier}); }

  /// The first row of a table whose `name` is present, which one must be.
  template <class Row, std::size_t Count>
  const Row& take_row(const Row (&table)[Count]) {
    for (const Row& row : table)
      if (take(row.name)) return row;
    reject_modifiers();
  }

  bool has_real_type() const;
  /// The leftmost type that remains, of at most `most_bits`.
  type take_type(int most_bits = 64);
  /// The same, which must be a single integer.
  type take_integer_type();
  /// The 4 of `.v4`, or 1.
  int take_vector_size();

  // Operands, from left to right.

  int operands_left() const;
  bool has_operand() const { return operands_left() > 0; }
  bool next_is_predicate() const;
  /// The length of the next operand if it is in braces, or else 0.
  int next_vector_size() const;
  /// The `b0` of a next operand `a.b0`, or nothing.
  std::string_view take_selector();

  slot destination();
  destination_pair destination_and_predicate();
  slots destinations(int count);
  /// The type says how to store a literal.
  slot source(type as);
  slots sources(int count, type as);
  /// An optional source, and its value if absent.
  slot source_or(type as, std::uint64_t otherwise);
  address memory_operand();
  slot label();

  slot constant(std::uint64_t value);

  /// A register of the interpreter's own, which each thread keeps from statement to statement.
  slot hidden_register(const char* name);
  /// Reads the instruction's `@p`.
  slot guard();

  // Steps.

  /// Adds the step `work(frame&)`.
  template <class Work>
  void emit(const Work& work) {
    static_assert(std::is_trivially_copyable_v<Work> && alignof(Work) <= alignof(std::max_align_t));
    append([](const void* closure, frame& r) { (*static_cast<const Work*>(closure))(r); }, &work,
           sizeof work);
  }

  /// The whole of `d = function(a, b, ...)`, on integers of those `types`.
  template <class Function, class... Types>
  void compute(Function function, Types... types) {
    const slot to = destination();
    const slots from = {{source(types)...}};
    [&]<int... I>(std::integer_sequence<int, I...>) {
      emit([=](frame& r) { r.set(to, function(r.integer(from[I], types)...)); });
    }(std::make_integer_sequence<int, sizeof...(Types)>{});
  }

 private:
  static constexpr int most_modifiers = 16;

  [[noreturn]] void reject_modifiers() const;
  const term* peek() const;
  const term& next();
  slot variable(const term& operand, int component = 0);
  slot writable(const term& operand);
  slot readable(const term& operand, type as);
  void append(step_function run, const void* closure, std::size_t bytes);

  const statement& instruction_;
  symbols& names_;
  program& code_;
  std::string_view opcode_;
  std::string_view modifiers_[most_modifiers];  // empty once taken
  std::size_t next_operand_ = 0;
  const term* selector_taken_ = nullptr;
};

}  // namespace gridstride::detail::ptx
