// gridstride-nvcc: builds unchanged CUDA to run on the CPU emulator.
#include <nvcc/build.hpp>
#include <nvcc/options.hpp>
#include <nvcc/system.hpp>

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <exception>
#include <iostream>

namespace gridstride::detail::nvcc {
namespace {

constexpr const char* help = R"(usage: gridstride-nvcc [flags] files...

Builds CUDA programs to run on a CPU. It takes nvcc's flags and its .cu, .cpp, .c, .o and .a files,
and says so when it cannot honour a flag. It also takes:

  -fsanitize=address,undefined   finds accesses out of bounds and undefined behaviour
  -fsanitize=thread              finds races between GPU threads
  -fsanitize=gridstride          finds races in kernels and between streams, the wrong memory space,
                                 and misaligned, out-of-bounds and uninitialized accesses

The programs that it builds read these variables:

  GRIDSTRIDE_SCHEDULE=forward|reversed|random|NUMBER   the order in which threads run
  GRIDSTRIDE_BARRIERS=hardware|strict                  whether every thread must reach each barrier
  GRIDSTRIDE_PROFILE=1                                 with -fsanitize=gridstride, prints sectors per
                                                       request and bank conflicts at exit
)";

void run_nvcc(const arguments& given) {
  const options chosen = parse_nvcc_options(given);
  for (const std::string& warning : chosen.warnings)
    std::cerr << "gridstride-nvcc: warning: " << warning << '\n';
  if (chosen.wanted == options::goal::help) std::cout << help;
  else if (chosen.wanted != options::goal::version) build(chosen);
  // Build scripts look for the release in this form.
  else
    std::cout << "gridstride-nvcc: CUDA on a CPU\nCuda compilation tools, release "
              << CUDART_VERSION / 1000 << '.' << CUDART_VERSION % 1000 / 10 << '\n';
}

/// As CMake's compiler launcher, leaves every file but a CUDA one to the compiler.
void run_launcher(const arguments& command) {
  const options chosen = parse_host_options(command);
  if (chosen.inputs.empty()) run(command, false);
  else build(chosen);
}

}  // namespace
}  // namespace gridstride::detail::nvcc

int main(int count, char** given) try {
  using namespace gridstride::detail::nvcc;
  if (count > 1 && given[1] == std::string_view("--launch"))
    run_launcher({given + 2, given + count});
  else run_nvcc({given + 1, given + count});
  return EXIT_SUCCESS;
} catch (const gridstride::detail::nvcc::command_failed&) {
  return EXIT_FAILURE;
} catch (const gridstride::detail::nvcc::source_error& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << "gridstride-nvcc: error: " << error.what() << '\n';
  return EXIT_FAILURE;
}
