// The words of the checker's reports. The first report ends the program.
#pragma once

#include <checker/access.hpp>

#include <string>

namespace gridstride::detail::checker {

struct operation;

[[noreturn]] void fail(const std::string& message);

std::string hexadecimal(std::uintptr_t number);

/// As in "write of 4 bytes".
std::string describe(const access& one);

/// Lines that say who is making an access now: a thread of the running block, or else `by` itself,
/// or the host if that is null.
std::string describe_current(const access& one, const operation* by, unsigned rank = 0);

/// The same for an access that is over.
std::string describe_earlier(stamp made, bool is_write, const operation& by);

}  // namespace gridstride::detail::checker
