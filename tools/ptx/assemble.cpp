// From a statement's text to its steps.
#include <gridstride/emulator/detail/this_thread.hpp>

#include "instructions.hpp"
#include "parser.hpp"
#include "program.hpp"
#include "symbols.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace gridstride::detail::ptx {
namespace {

const instruction* find_instruction(const decoder& d) {
  // `add` and its kin are in two families.
  if (d.has_real_type())
    if (const instruction* found = real_instructions.find(d.opcode())) return found;
  for (const family* each :
       {&async_instructions, &atomic_instructions, &bit_instructions, &comparison_instructions,
        &control_instructions, &conversion_instructions, &integer_instructions,
        &matrix_instructions, &memory_instructions, &video_instructions, &warp_instructions}) {
    if (const instruction* found = each->find(d.opcode())) return found;
  }
  return nullptr;
}

/// A step that reports `feature` as unsupported.
step fault(const std::string& feature) {
  const auto* const text = reinterpret_cast<const std::byte*>(feature.c_str());
  return {[](const void* closure, frame& r) {
            emulator::this_thread::unsupported(static_cast<const char*>(closure), r.where);
          },
          {text, text + feature.size() + 1}};
}

void add_instruction(const statement& item, symbols& names, program& code) {
  decoder d(item, names, code);
  const slot end = names.temporary();
  std::size_t start = code.steps.size();
  try {
    if (item.guard) {
      d.emit([end, guard = d.guard()](frame& r) {
        if (!r.test(guard)) r.next_step = r[end];
      });
      start = code.steps.size();
    }
    const instruction* const found = find_instruction(d);
    if (found == nullptr) d.reject();
    found->define(d);
    d.finish();
  } catch (const rejection& why) {
    std::string feature = "the PTX instruction " + item.name;
    if (!why.part.empty()) feature.append(" with ").append(why.part).append(why.name);
    code.steps.resize(start);
    code.steps.push_back(fault(feature));
  }
  code.initial_frame[static_cast<std::size_t>(end)].low = code.steps.size();
}

bool is_only_a_hint(const std::string& directive) {
  return directive == ".pragma" || directive == ".loc" || directive == ".file";
}

}  // namespace

program assemble(std::string_view text, int arguments) {
  program code;
  code.initial_frame.resize(static_cast<std::size_t>(arguments));
  std::vector<statement> items;
  try {
    items = parse(text, arguments);
  } catch (const syntax_error& error) {
    code.steps.push_back(fault("PTX that does not parse (" + error.reason + ")"));
  }

  symbols names(items, code);
  for (const statement& item : items) {
    switch (item.is) {
      case statement::form::instruction: add_instruction(item, names, code); break;
      case statement::form::label: names.place_label(item.name); break;
      case statement::form::registers: names.declare(item); break;
      case statement::form::open_scope: names.open_scope(); break;
      case statement::form::close_scope: names.close_scope(); break;
      case statement::form::directive:
        if (!is_only_a_hint(item.name))
          code.steps.push_back(fault("the PTX directive " + item.name));
        break;
    }
  }
  return code;
}

}  // namespace gridstride::detail::ptx
