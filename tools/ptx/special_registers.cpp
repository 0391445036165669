#include "special_registers.hpp"

#include <gridstride/emulator/clock.hpp>
#include <gridstride/emulator/detail/this_thread.hpp>

#include <ctime>

namespace gridstride::detail::ptx {
namespace {

namespace this_thread = emulator::this_thread;
using std::uint64_t;

constexpr uint64_t reserved_shared_bytes = 1024;

uint64_t lane() { return static_cast<uint64_t>(this_thread::lane()); }
uint64_t lanes_below(uint64_t end) { return (uint64_t{1} << end) - 1; }
uint64_t cycles() { return static_cast<uint64_t>(clock64()); }
uint64_t workspace() { return reinterpret_cast<std::uintptr_t>(this_thread::grid_workspace()); }

/// Nanoseconds since 1970, which is what `cuda::std::chrono::system_clock` takes it for.
uint64_t global_timer() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return static_cast<uint64_t>(now.tv_sec * 1'000'000'000LL + now.tv_nsec);
}

uint64_t attribute(cudaDeviceAttr which) {
  int device = 0;
  int value = 1;
  if (cudaGetDevice(&device) == cudaSuccess) cudaDeviceGetAttribute(&value, which, device);
  return static_cast<uint64_t>(value);
}

uint64_t multiprocessors() { return attribute(cudaDevAttrMultiProcessorCount); }

/// As if blocks were dealt to the multiprocessors in turn.
uint64_t multiprocessor() {
  const uint64_t row = uint64_t{blockIdx.z} * gridDim.y + blockIdx.y;
  return (row * gridDim.x + blockIdx.x) % multiprocessors();
}

uint64_t dynamic_shared_bytes() { return this_thread::dynamic_shared_bytes(); }

constexpr struct {
  std::string_view name;
  std::string_view component;
  special_register read;
} special_registers[] = {
    {"%tid", "x", []() -> uint64_t { return threadIdx.x; }},
    {"%tid", "y", []() -> uint64_t { return threadIdx.y; }},
    {"%tid", "z", []() -> uint64_t { return threadIdx.z; }},
    {"%ntid", "x", []() -> uint64_t { return blockDim.x; }},
    {"%ntid", "y", []() -> uint64_t { return blockDim.y; }},
    {"%ntid", "z", []() -> uint64_t { return blockDim.z; }},
    {"%ctaid", "x", []() -> uint64_t { return blockIdx.x; }},
    {"%ctaid", "y", []() -> uint64_t { return blockIdx.y; }},
    {"%ctaid", "z", []() -> uint64_t { return blockIdx.z; }},
    {"%nctaid", "x", []() -> uint64_t { return gridDim.x; }},
    {"%nctaid", "y", []() -> uint64_t { return gridDim.y; }},
    {"%nctaid", "z", []() -> uint64_t { return gridDim.z; }},

    {"%laneid", "", lane},
    {"%lanemask_eq", "", [] { return uint64_t{1} << lane(); }},
    {"%lanemask_lt", "", [] { return lanes_below(lane()); }},
    {"%lanemask_le", "", [] { return lanes_below(lane() + 1); }},
    {"%lanemask_ge", "", [] { return ~lanes_below(lane()); }},
    {"%lanemask_gt", "", [] { return ~lanes_below(lane() + 1); }},
    {"%warpid", "", [] { return static_cast<uint64_t>(this_thread::rank() / warpSize); }},
    {"%nwarpid", "", [] { return attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / warpSize; }},
    {"%smid", "", multiprocessor},
    {"%nsmid", "", multiprocessors},

    {"%clock", "", cycles},
    {"%clock64", "", cycles},
    {"%clock_hi", "", [] { return cycles() >> 32; }},
    {"%globaltimer", "", global_timer},
    {"%globaltimer_lo", "", global_timer},
    {"%globaltimer_hi", "", [] { return global_timer() >> 32; }},

    {"%dynamic_smem_size", "", dynamic_shared_bytes},
    // Too small: nothing here knows which `__shared__` variables belong to a kernel.
    {"%total_smem_size", "", dynamic_shared_bytes},
    {"%reserved_smem_offset_begin", "", [] { return uint64_t{0}; }},
    {"%reserved_smem_offset_0", "", [] { return uint64_t{0}; }},
    // Cooperative groups keep 288 bytes here, for tiles of more than one warp.
    {"%reserved_smem_offset_1", "", [] { return reserved_shared_bytes / 2; }},
    {"%reserved_smem_offset_end", "", [] { return reserved_shared_bytes; }},
    {"%reserved_smem_offset_cap", "", [] { return reserved_shared_bytes; }},

    // Where the driver leaves the address of a cooperative launch's barrier.
    {"%envreg1", "", [] { return workspace() >> 32; }},
    {"%envreg2", "", workspace},
};

}  // namespace

special_register find_special_register(std::string_view name, std::string_view component) {
  for (const auto& each : special_registers)
    if (each.name == name && each.component == component) return each.read;
  return nullptr;
}

}  // namespace gridstride::detail::ptx
