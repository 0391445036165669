// PTX's read-only registers, such as `%laneid`.
#pragma once

#include <cstdint>
#include <string_view>

namespace gridstride::detail::ptx {

using special_register = std::uint64_t (*)();

/// The reader of `%tid.x`, say, from "%tid" and "x". Null if there is none.
special_register find_special_register(std::string_view name, std::string_view component);

}  // namespace gridstride::detail::ptx
