// The state of one thread's run of one `asm` statement. It lives on that thread's stack, so any
// number of threads can be suspended inside the same statement.
#pragma once

#include <gridstride/emulator/detail/device_types.hpp>
#include <gridstride_nvcc/ptx.hpp>

#include "types.hpp"

#include <cstdint>

namespace gridstride::detail::ptx {

/// A place in the frame. Decoding gives one to each of the statement's arguments, registers and
/// constants, so an instruction need not tell them apart.
enum class slot : std::uint32_t {};

/// The operands of `{a, b, c, d}`.
struct slots {
  static constexpr int capacity = 8;

  slot operator[](int i) const { return at[i]; }

  slot at[capacity] = {};
  int count = 0;
};

/// The bits of a slot above the width of its register mean nothing: each reader drops them.
struct frame {
  register_value& whole(slot at) const { return registers[static_cast<std::uint32_t>(at)]; }
  std::uint64_t& operator[](slot at) const { return whole(at).low; }

  std::uint32_t word(slot at) const { return static_cast<std::uint32_t>(whole(at).low); }
  bool test(slot at) const { return (whole(at).low & 1) != 0; }
  wide integer(slot at, type as, int lane = 0) const { return extract(whole(at).low, as, lane); }
  void set(slot at, wide value) const { whole(at).low = static_cast<std::uint64_t>(value); }

  register_value* registers;
  emulator::site where;
  std::uint64_t next_step = 0;
};

/// An instruction's work: `run`, given the slots and modifiers that decoding left in `closure`.
using step_function = void (*)(const void* closure, frame& r);

}  // namespace gridstride::detail::ptx
