// Runs `asm` statements, decoding each the first time. Only one GPU thread runs at a time, and none
// is suspended while it changes the tables here, so they need no lock. They are never destroyed,
// since a static object's destructor may launch a kernel.
#include <gridstride/emulator/detail/observer.hpp>
#include <gridstride/emulator/detail/sanitizers.hpp>
#include <gridstride/emulator/detail/this_thread.hpp>
#include <gridstride_nvcc/ptx.hpp>

#include "program.hpp"

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

extern "C" {
[[gnu::weak]] void __tsan_func_entry(void* caller);
[[gnu::weak]] void __tsan_func_exit();
}

namespace gridstride::detail::ptx {
namespace {

/// Hides the interpreter's tables from ThreadSanitizer, to which GPU threads are concurrent.
struct bookkeeping {
  bookkeeping() {
    if (emulator::has_tsan()) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  }
  ~bookkeeping() {
    if (emulator::has_tsan()) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
  }
  bookkeeping(const bookkeeping&) = delete;
  bookkeeping& operator=(const bookkeeping&) = delete;

  emulator::acting_as role{emulator::observer::actor::emulator};
};

/// A statement as its caller gives it.
struct call {
  /// Whether operand `i` is part of the text, so that each value of it makes another program.
  bool is_textual(std::size_t i) const { return constraints[i] == 'n' || constraints[i] == 'C'; }

  std::string written_out() const {
    std::string out;
    for (const char* at = text; *at != '\0';) {
      const char* const start = at++;
      std::size_t i = 0;
      if (*start == '%' && *at == '%') ++at;
      else if (*start == '%')
        while (*at >= '0' && *at <= '9') i = i * 10 + static_cast<std::size_t>(*at++ - '0');

      const bool is_operand = at - start > 1 && start[1] != '%' && i < constraints.size();
      if (!is_operand || !is_textual(i)) out.append(start, at);
      else if (constraints[i] == 'C') out += reinterpret_cast<const char*>(operands[i].low);
      else out += std::to_string(static_cast<std::int64_t>(operands[i].low));
    }
    return out;
  }

  const char* text;
  std::string_view constraints;
  register_value* operands;
};

struct cached_program {
  bool serves(const call& wanted) const {
    if (text != wanted.text || constraints != wanted.constraints.data()) return false;
    for (std::size_t i = 0; i < operands.size(); ++i)
      if (wanted.is_textual(i) && operands[i].low != wanted.operands[i].low) return false;
    return true;
  }

  const char* text;
  const char* constraints;
  std::vector<register_value> operands;
  program code;
  const cached_program* next;
};

const program& program_for(const call& wanted) {
  constexpr int hash_bits = 12;
  static constinit const cached_program* buckets[1 << hash_bits] = {};

  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = reinterpret_cast<std::uintptr_t>(wanted.text) * golden_ratio;
  const std::size_t count = wanted.constraints.size();
  for (std::size_t i = 0; i < count; ++i)
    if (wanted.is_textual(i)) hash = (hash + wanted.operands[i].low) * golden_ratio;

  const cached_program*& bucket = buckets[hash >> (64 - hash_bits)];
  for (const cached_program* each = bucket; each != nullptr; each = each->next)
    if (each->serves(wanted)) return each->code;

  const bookkeeping hidden;
  bucket = new cached_program{wanted.text,
                              wanted.constraints.data(),
                              {wanted.operands, wanted.operands + count},
                              assemble(wanted.written_out(), static_cast<int>(count)),
                              bucket};
  return bucket->code;
}

/// The lasting registers of the block that one host thread runs. This is not `thread_local`, which
/// is what the emulator takes for shared memory.
struct block_registers {
  static constexpr std::size_t most_threads = 1024;

  static block_registers& current() {
    static constinit block_registers* all = nullptr;
    const pthread_t self = pthread_self();
    for (block_registers* each = all; each != nullptr; each = each->next)
      if (pthread_equal(each->host_thread, self) != 0) return *each;
    all = new block_registers{self, {}, all};
    return *all;
  }

  register_value& mine(std::size_t id) {
    if (values.size() <= id * most_threads) values.resize((id + 1) * most_threads);
    return values[id * most_threads + static_cast<std::size_t>(emulator::this_thread::rank())];
  }

  pthread_t host_thread;
  std::vector<register_value> values;
  block_registers* next;
};

void restore_lasting_registers(const program& code, const frame& r) {
  const bookkeeping hidden;
  block_registers& saved = block_registers::current();
  for (const lasting_register& each : code.lasting) r.whole(each.at) = saved.mine(each.id);
}

void save_lasting_registers(const program& code, const frame& r) {
  const bookkeeping hidden;
  block_registers& saved = block_registers::current();
  for (const lasting_register& each : code.lasting) saved.mine(each.id) = r.whole(each.at);
}

}  // namespace

void execute(const char* text, emulator::site where, const char* constraints,
             register_value* operands) {
  const call statement{text, constraints, operands};
  const program& code = program_for(statement);
  const std::size_t arguments = statement.constraints.size();
  const std::size_t size = code.initial_frame.size();

  frame r{static_cast<register_value*>(__builtin_alloca(size * sizeof(register_value))), where};
  for (std::size_t i = 0; i < size; ++i)
    r.registers[i] = i < arguments ? operands[i] : code.initial_frame[i];
  if (!code.lasting.empty()) restore_lasting_registers(code, r);

  // ThreadSanitizer keeps its own call stack, and would leave the statement's line out of a report.
  if (emulator::has_tsan()) __tsan_func_entry(__builtin_return_address(0));
  if (emulator::is_checked()) emulator::observer::interpreting(__builtin_return_address(0));
  while (r.next_step < code.steps.size()) {
    const step& next = code.steps[r.next_step++];
    next.run(next.closure.data(), r);
  }
  if (emulator::is_checked()) emulator::observer::interpreting(nullptr);
  if (emulator::has_tsan()) __tsan_func_exit();

  if (!code.lasting.empty()) save_lasting_registers(code, r);
  for (std::size_t i = 0; i < arguments; ++i) operands[i] = r.registers[i];
}

}  // namespace gridstride::detail::ptx
