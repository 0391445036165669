// Turns addresses in the program's code into lines of its source.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gridstride::detail::checker {

/// Return addresses, innermost first.
using call_stack = std::vector<const void*>;

call_stack current_call_stack();

/// The innermost line of `calls` that is the user's, as "file:line". Failing that, the library's.
std::string source_line(const call_stack& calls);

/// The same for each of some separate addresses. It is much faster than asking for them one by one.
std::vector<std::string> source_lines(const std::vector<const void*>& addresses);

/// Numbers the instructions of kernels that access memory, so that a stamp can name one in 16 bits.
/// Once the numbers run out it gives zero, whose address is null.
std::uint16_t site_of(const void* code);
const void* code_of(std::uint16_t site);

}  // namespace gridstride::detail::checker
