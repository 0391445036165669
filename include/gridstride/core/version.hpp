// The library's version. CMakeLists.txt reads it from here.
#pragma once

#define GRIDSTRIDE_VERSION_MAJOR 0
#define GRIDSTRIDE_VERSION_MINOR 2
#define GRIDSTRIDE_VERSION_PATCH 0

/// The three as one number, for `#if`: version 1.2.3 is 10203.
#define GRIDSTRIDE_VERSION \
  (GRIDSTRIDE_VERSION_MAJOR * 10000 + GRIDSTRIDE_VERSION_MINOR * 100 + GRIDSTRIDE_VERSION_PATCH)
