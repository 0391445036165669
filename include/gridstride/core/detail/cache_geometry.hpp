// The units in which a GPU's caches move global memory.
#pragma once

namespace gridstride::detail {

inline constexpr int cache_line_bytes = 128;
inline constexpr int sector_bytes = 32;

}  // namespace gridstride::detail
