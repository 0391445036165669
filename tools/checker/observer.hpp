// The checker's side of <gridstride/emulator/detail/observer.hpp>.
#pragma once

namespace gridstride::detail::checker {

/// Only the first call does anything. Calling it also takes the observer's functions out of the
/// archive, which the emulator's weak references would not.
void start();

}  // namespace gridstride::detail::checker
