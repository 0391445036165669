// A host function can tell another host thread that its stream has come this far.
#pragma once

namespace gridstride::detail::checker {

/// Goes before anything that another host thread may be waiting for. If the caller is a host
/// function, the host counts from then on as having waited for it.
void note_host_signal();

}  // namespace gridstride::detail::checker
