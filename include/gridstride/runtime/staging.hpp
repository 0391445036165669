// The switch for staging large copies through the library's pinned memory.
#pragma once

#include <gridstride/runtime/detail/staging_area.hpp>

namespace gridstride {

/// Sets whether large blocking copies to and from pageable host memory go through the library's
/// pinned memory, on several host threads. It is on by default, and switching it off frees that
/// memory. Returns the previous setting.
inline bool use_staging(bool on) { return detail::staging_area::instance().enable(on); }

}  // namespace gridstride
