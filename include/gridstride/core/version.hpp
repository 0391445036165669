// The library's version.
#pragma once

#define GRIDSTRIDE_VERSION_MAJOR 0
#define GRIDSTRIDE_VERSION_MINOR 1
#define GRIDSTRIDE_VERSION_PATCH 0
