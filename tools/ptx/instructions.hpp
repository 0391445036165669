// The instruction set, as one table for each family.
#pragma once

#include "decoder.hpp"

#include <cstddef>
#include <string_view>

namespace gridstride::detail::ptx {

struct instruction {
  std::string_view opcode;  // up to the first dot
  void (*define)(decoder&);
};

class family {
 public:
  template <std::size_t Count>
  constexpr explicit family(const instruction (&table)[Count]) : first_(table), count_(Count) {}

  const instruction* find(std::string_view opcode) const {
    for (std::size_t i = 0; i < count_; ++i)
      if (first_[i].opcode == opcode) return first_ + i;
    return nullptr;
  }

 private:
  const instruction* first_;
  std::size_t count_;
};

extern const family async_instructions;
extern const family atomic_instructions;
extern const family bit_instructions;
extern const family comparison_instructions;
extern const family control_instructions;
extern const family conversion_instructions;
extern const family integer_instructions;
extern const family matrix_instructions;
extern const family memory_instructions;
extern const family real_instructions;
extern const family video_instructions;
extern const family warp_instructions;

}  // namespace gridstride::detail::ptx
