// Inline PTX. gridstride-nvcc rewrites each `asm` statement of device code as a call to `run`.
// Every translation unit includes this, so it is C++17 and leaves the work to tools/ptx.
#pragma once

#include <gridstride/emulator/detail/device_types.hpp>
#include <gridstride/emulator/detail/observer.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace gridstride::detail::ptx {

/// The contents of a register. Only a `.b128` register uses `high`.
struct register_value {
  std::uint64_t low;
  std::uint64_t high;
};

/// Runs the statement `text`, in which `%i` has the constraint `constraints[i]` and is held in
/// `operands[i]`. Both strings must have static storage.
void execute(const char* text, emulator::site where, const char* constraints,
             register_value* operands);

template <class T>
register_value to_register(T value) {
  static_assert(sizeof(T) <= sizeof(register_value), "an asm operand has at most 16 bytes");
  if constexpr ((std::is_integral_v<T> || std::is_enum_v<T>) && sizeof(T) <= 8) {
    return {static_cast<std::uint64_t>(value), 0};  // keeps the sign of an "n" operand
  } else {
    register_value bits{};
    __builtin_memcpy(&bits, static_cast<const void*>(__builtin_addressof(value)), sizeof(T));
    return bits;
  }
}

template <char Constraint>
struct input_operand {
  static constexpr char constraint = Constraint;

  register_value read() const { return value; }
  void write(const register_value& /*bits*/) const {}

  register_value value;
};

template <char Constraint, class T, bool IsRead>
struct output_operand {
  static_assert(sizeof(T) <= sizeof(register_value), "an asm operand has at most 16 bytes");
  static constexpr char constraint = Constraint;
  using plain = std::remove_cv_t<T>;

  // Both copy bytes, since `*(unsigned*)&x` is the usual way to pass an `x` of another type.
  register_value read() const {
    register_value bits{};
    if constexpr (IsRead && std::is_volatile_v<T>) bits = to_register<plain>(*target);
    else if constexpr (IsRead) __builtin_memcpy(&bits, static_cast<void*>(target), sizeof(T));
    return bits;
  }

  void write(const register_value& bits) const {
    if constexpr (std::is_same_v<plain, bool>) {
      *target = static_cast<std::uint8_t>(bits.low) != 0;
    } else if constexpr (std::is_volatile_v<T> && std::is_scalar_v<T>) {
      plain value;
      __builtin_memcpy(&value, &bits, sizeof(T));
      *target = value;
    } else {
      __builtin_memcpy(static_cast<void*>(const_cast<plain*>(target)), &bits, sizeof(T));
    }
  }

  T* target;
};

/// `"r"(value)`
template <char Constraint, class T>
input_operand<Constraint> in(T value) {
  return {to_register(value)};
}

/// `"=r"(target)`
template <char Constraint, class T>
output_operand<Constraint, T, false> out(T& target) {
  return {__builtin_addressof(target)};
}

/// `"+r"(target)`
template <char Constraint, class T>
output_operand<Constraint, T, true> inout(T& target) {
  return {__builtin_addressof(target)};
}

template <class... Operands>
GRIDSTRIDE_DETAIL_AT_CALLER void run(const char* text, emulator::site where, Operands... operands) {
  static constexpr char constraints[] = {Operands::constraint..., '\0'};
  register_value values[] = {operands.read()..., {}};
  execute(text, where, constraints, values);
  [[maybe_unused]] std::size_t next = 0;
  (operands.write(values[next++]), ...);
}

}  // namespace gridstride::detail::ptx
