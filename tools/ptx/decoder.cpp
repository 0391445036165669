#include "decoder.hpp"

#include "parser.hpp"
#include "program.hpp"
#include "reals.hpp"
#include "special_registers.hpp"
#include "symbols.hpp"

#include <optional>

namespace gridstride::detail::ptx {
namespace {

using form = term::form;

constexpr type pair_of(type lane) {
  lane.lanes = 2;
  return lane;
}

constexpr struct {
  std::string_view name;
  type is;
} type_names[] = {
    // clang-format off
    {"b1", u32.resized(1)}, {"b8", u8}, {"b16", u32.resized(16)}, {"b32", u32}, {"b64", u64},
    {"b128", u32.resized(128)}, {"pred", pred},
    {"u2", u32.resized(2)}, {"u4", u32.resized(4)}, {"u8", u8}, {"u16", u32.resized(16)},
    {"u32", u32}, {"u64", u64}, {"u16x2", pair_of(u32.resized(16))},
    {"s2", s32.resized(2)}, {"s4", s32.resized(4)}, {"s8", s32.resized(8)},
    {"s16", s32.resized(16)}, {"s32", s32}, {"s64", s32.resized(64)},
    {"s16x2", pair_of(s32.resized(16))},
    {"f16", f16}, {"f16x2", pair_of(f16)}, {"bf16", bf16}, {"bf16x2", pair_of(bf16)},
    {"tf32", tf32}, {"f32", f32}, {"f32x2", pair_of(f32)}, {"f64", f64},
    {"e4m3", e4m3}, {"e4m3x2", pair_of(e4m3)}, {"e5m2", e5m2}, {"e5m2x2", pair_of(e5m2)},
    // clang-format on
};

const type* type_named(std::string_view name) {
  for (const auto& each : type_names)
    if (each.name == name) return &each.is;
  return nullptr;
}

/// The bits of a literal, for an operand of type `as`.
std::uint64_t literal_bits(const term& literal, type as) {
  if (literal.is == form::integer) {
    if (!as.is_real() || as.bits < 32) return literal.value;
    return encode(static_cast<double>(static_cast<std::int64_t>(literal.value)), as);
  }
  const type written = literal.is == form::single_real ? f32 : f64;
  if (as.bits == written.bits) return literal.value;
  const type stored = as.is_real() ? as : as.bits == 64 ? f64 : f32;
  return encode(decode(literal.value, written), stored);
}

}  // namespace

decoder::decoder(const statement& instruction, symbols& names, program& code)
    : instruction_(instruction), names_(names), code_(code) {
  std::string_view rest = instruction.name;
  const auto take_word = [&] {
    const std::string_view word = rest.substr(0, rest.find('.'));
    rest.remove_prefix(word.size() + (word.size() < rest.size() ? 1 : 0));
    return word;
  };
  opcode_ = take_word();
  for (int i = 0; i < most_modifiers - 1; ++i) modifiers_[i] = take_word();
  modifiers_[most_modifiers - 1] = rest;
}

void decoder::reject(std::string_view part, std::string_view name) const {
  throw rejection{part, name};
}

void decoder::reject_modifiers() const { reject("these modifiers"); }

void decoder::finish() const {
  for (const std::string_view modifier : modifiers_)
    if (!modifier.empty()) reject("the modifier .", modifier);
  if (has_operand()) reject("so many operands");
}

bool decoder::take(std::string_view modifier) {
  for (std::string_view& each : modifiers_) {
    if (each != modifier) continue;
    each = {};
    return true;
  }
  return false;
}

int decoder::take_any(std::initializer_list<std::string_view> choices) {
  for (const std::string_view& choice : choices)
    if (take(choice)) return static_cast<int>(&choice - choices.begin());
  return -1;
}

int decoder::take_one(std::initializer_list<std::string_view> choices) {
  const int choice = take_any(choices);
  if (choice < 0) reject_modifiers();
  return choice;
}

bool decoder::has_real_type() const {
  for (const std::string_view modifier : modifiers_)
    if (const type* found = type_named(modifier); found != nullptr && found->is_real()) return true;
  return false;
}

type decoder::take_type(int most_bits) {
  for (std::string_view& modifier : modifiers_) {
    const type* const found = type_named(modifier);
    if (found == nullptr) continue;
    if (found->total_bits() > most_bits) reject("the type .", modifier);
    modifier = {};
    return *found;
  }
  reject_modifiers();
}

type decoder::take_integer_type() {
  const type found = take_type();
  if (found.is_real() || found.lanes != 1) reject("this type");
  return found;
}

int decoder::take_vector_size() { return 1 << (take_any({"v2", "v4", "v8"}) + 1); }

const term* decoder::peek() const {
  return has_operand() ? &instruction_.operands[next_operand_] : nullptr;
}

const term& decoder::next() {
  if (!has_operand()) reject("so few operands");
  return instruction_.operands[next_operand_++];
}

int decoder::operands_left() const {
  return static_cast<int>(instruction_.operands.size() - next_operand_);
}

bool decoder::next_is_predicate() const {
  if (!has_operand()) return false;
  const declaration* const declared = names_.find_declaration(peek()->name);
  return peek()->is == form::logical_not || (declared != nullptr && declared->is_predicate);
}

int decoder::next_vector_size() const {
  return has_operand() && peek()->is == form::vector ? static_cast<int>(peek()->parts.size()) : 0;
}

std::string_view decoder::take_selector() {
  selector_taken_ = peek();
  return has_operand() ? peek()->selector : std::string_view{};
}

slot decoder::variable(const term& operand, int component) {
  if (!operand.selector.empty() && &operand != selector_taken_) {
    const std::size_t index = std::string_view("xyzwrgba").find(operand.selector);
    if (operand.is != form::name || operand.selector.size() != 1 || index > 7)
      reject("the selector .", operand.selector);
    component = static_cast<int>(index % 4);
  }
  if (operand.is == form::argument) return static_cast<slot>(operand.value);
  if (operand.is != form::name) reject("operands of this form");
  const std::optional<slot> found = names_.find_register(operand.name, component);
  if (!found) reject("the operand ", operand.name);
  return *found;
}

slot decoder::writable(const term& operand) {
  return operand.name == "_" ? names_.temporary() : variable(operand);
}

// What is not simply in a slot is put in one by a step of its own.
slot decoder::readable(const term& operand, type as) {
  if (operand.is == form::integer || operand.is == form::single_real ||
      operand.is == form::double_real)
    return names_.constant(literal_bits(operand, as));
  if (operand.is == form::logical_not) {
    const slot from = variable(operand.parts.front());
    const slot to = names_.temporary();
    emit([=](frame& r) { r[to] = ~r[from]; });
    return to;
  }
  if (const special_register read = find_special_register(operand.name, operand.selector)) {
    const slot to = names_.temporary();
    emit([=](frame& r) { r[to] = read(); });
    return to;
  }
  return writable(operand);
}

slot decoder::destination() { return writable(next()); }

destination_pair decoder::destination_and_predicate() {
  const term& operand = next();
  if (operand.is != form::pair) return {writable(operand), names_.temporary()};
  return {writable(operand.parts[0]), writable(operand.parts[1])};
}

slots decoder::destinations(int count) {
  const int written = next_vector_size();
  const term& operand = next();
  if (count > slots::capacity || (written != 0 && written != count)) reject("this vector's length");
  slots all{.count = count};
  for (int i = 0; i < count; ++i) {
    if (written != 0) all.at[i] = writable(operand.parts[static_cast<std::size_t>(i)]);
    else all.at[i] = count == 1 ? writable(operand) : variable(operand, i);
  }
  return all;
}

slot decoder::source(type as) { return sources(1, as)[0]; }

slots decoder::sources(int count, type as) {
  const int written = next_vector_size();
  const term& operand = next();
  if (count > slots::capacity || (written != 0 && written != count)) reject("this vector's length");
  slots all{.count = count};
  for (int i = 0; i < count; ++i) {
    if (written != 0) all.at[i] = readable(operand.parts[static_cast<std::size_t>(i)], as);
    else all.at[i] = count == 1 ? readable(operand, as) : variable(operand, i);
  }
  return all;
}

slot decoder::source_or(type as, std::uint64_t otherwise) {
  return has_operand() ? source(as) : names_.constant(otherwise);
}

address decoder::memory_operand() {
  const term& operand = next();
  if (operand.is != form::address || operand.parts.size() != 1) reject("operands of this form");
  const term& inside = operand.parts.front();
  if (inside.is != form::sum) return {readable(inside, u64), 0};
  return {readable(inside.parts[0], u64), inside.parts[1].value};
}

slot decoder::label() {
  const term& operand = next();
  const std::optional<slot> found = names_.find_label(operand.name);
  if (!found) reject("a label outside its own asm statement, ", operand.name);
  return *found;
}

slot decoder::constant(std::uint64_t value) { return names_.constant(value); }

slot decoder::hidden_register(const char* name) { return names_.hidden_register(name); }

slot decoder::guard() {
  return instruction_.guard ? readable(*instruction_.guard, pred) : names_.constant(1);
}

void decoder::append(step_function run, const void* closure, std::size_t bytes) {
  const auto* const first = static_cast<const std::byte*>(closure);
  code_.steps.push_back({run, {first, first + bytes}});
}

}  // namespace gridstride::detail::ptx
