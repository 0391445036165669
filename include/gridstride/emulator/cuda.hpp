// CUDA on a CPU: the built-ins and the runtime calls, for an ordinary C++ compiler.
#pragma once

// There is one emulated machine for the program, even if its libraries hide their symbols.
#pragma GCC visibility push(default)
#include <gridstride/emulator/assert.hpp>
#include <gridstride/emulator/atomics.hpp>
#include <gridstride/emulator/bits.hpp>
#include <gridstride/emulator/clock.hpp>
#include <gridstride/emulator/collectives.hpp>
#include <gridstride/emulator/control.hpp>
#include <gridstride/emulator/copy_api.hpp>
#include <gridstride/emulator/device_api.hpp>
#include <gridstride/emulator/error_api.hpp>
#include <gridstride/emulator/float16.hpp>
#include <gridstride/emulator/graph_api.hpp>
#include <gridstride/emulator/launch_api.hpp>
#include <gridstride/emulator/loads.hpp>
#include <gridstride/emulator/math.hpp>
#include <gridstride/emulator/memory_api.hpp>
#include <gridstride/emulator/qualifiers.hpp>
#include <gridstride/emulator/rounding.hpp>
#include <gridstride/emulator/simd.hpp>
#include <gridstride/emulator/special_functions.hpp>
#include <gridstride/emulator/stream_api.hpp>
#include <gridstride/emulator/symbol_api.hpp>
#pragma GCC visibility pop
