// The rewriter on text that the preprocessor could have given it.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <nvcc/rewrite.hpp>

#include <algorithm>
#include <cstddef>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace {

namespace nvcc = gridstride::detail::nvcc;

const std::string marker = "# 1 \"a.cu\"\n";

const std::string program = R"cuda(namespace a :: b {
extern __shared__ float pool [ ] ;
__constant__ int table [ 2 ] = { 1 , 2 } ;
struct s { __host__ __device__ __forceinline__ s ( ) : x { 1 } { } int x ; } ;
template < class T , int = 3 > __global__ void __attribute__ ( ( __gridstride_launch_bounds ( 8 ) ) )
k ( volatile T * p , int , T ( * f ) ( T ) ) {
extern __shared__ T tile [ ] , other [ ] ; __shared__ alignas ( 16 ) s held ;
#pragma unroll
for ( int i = 0 ; p [ i ] < 2 ; ++ i ) p [ i ] += pool [ i ] ;
do { asm volatile ( "add.s32 %0, %1, 1;" : "=r" ( held . x ) : "r" ( 2 ) : "memory" ) ; } while ( * p ) ;
} }
int main ( ) { auto f = [ = ] __device__ ( int x ) -> int { while ( x ) ; return 'x' ; } ;
a :: b :: k < int > < < < dim3 ( 1 , 2 ) , 3 > > > ( R"(>>>)" , 1'0 , f ) ; }
)cuda";

/// The message that the rewriter gives, or nothing if it accepts the text.
std::string complaint(const std::string& host, const std::string& device) {
  try {
    nvcc::rewrite(marker + host, marker + device, {.watches_races = true});
    return "";
  } catch (const nvcc::source_error& error) {
    return error.what();
  }
}

/// Deletes, repeats or swaps a few of the words between spaces.
std::string mutated(std::mt19937& random) {
  std::vector<std::string> words(1);
  for (const char c : program) {
    words.back() += c;
    if (c == ' ') words.emplace_back();
  }
  const auto any = [&]() -> std::string& { return words[random() % words.size()]; };
  for (auto changes = 1 + random() % 4; changes > 0; --changes) {
    std::string& one = any();
    std::string& other = any();
    // Most changes to a bracket would be caught before the rewriter proper saw them.
    if ((one + other).find_first_of("()[]{}") != std::string::npos && random() % 8 != 0) ++changes;
    else if (random() % 3 == 0) one.clear();
    else if (random() % 2 == 0) one += other;
    else std::swap(one, other);
  }
  std::string text;
  for (const std::string& word : words) text += word;
  return text;
}

}  // namespace

TEST_CASE("The rewriter names the line of what it cannot read") {
  const auto [text, reason] = GENERATE(table<std::string, std::string>({
      {"void f() { <<<1, 1>>>(); }", "expected a kernel"},
      {"void f() { k<<<1, 1>>(); }", "expected '>>>'"},
      {"void f() { k<<<1, 1>>>; }", "expected the kernel's arguments"},
      {"void f() { k<<<1>>>(); }", "a grid and a block"},
      {"void f() { k(]; }", "does not match"},
      {"void f() {", "never closed"},
      {"const char* s = \"abc;", "missing terminating"},
      {"__global__ void k() { extern __shared__ int a[] }", "expected ';'"},
      {"__global__ void __cluster_dims__(2) k() {}", "no clusters"},
      {"__device__ void f(int x) { asm(\"trap;\" : \"=z\"(x)); }", "no operand constraint"},
      {"__device__ void f(int x) { asm(\"mov.b32 %0 %1\" : \"=r\"(x)); }", "PTX"},
  }));
  CAPTURE(text);
  const std::string said = complaint("\n\n" + text, "\n\n" + text);
  CHECK(said.starts_with("a.cu:3:"));
  CHECK_THAT(said, Catch::Matchers::ContainsSubstring(reason));
}

TEST_CASE("The rewriter accepts damaged code, or refuses it with a line") {
  REQUIRE(complaint(program, program).empty());
  const auto lines =
      std::ranges::count(program, '\n') * 3;  // a repeated word may hold a line's end
  std::mt19937 random(18);
  constexpr int rounds = 3000;
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string host = mutated(random);
    const std::string device = round % 2 == 0 ? host : mutated(random);
    CAPTURE(host, device);
    const std::string said = complaint(host, device);
    if (said.empty()) continue;
    ++refused;
    REQUIRE(said.starts_with("a.cu:"));
    const int line = std::stoi(said.substr(5));
    REQUIRE((line >= 1 && line <= lines));
  }
  CHECK(refused > rounds / 10);
  CHECK(refused < rounds * 9 / 10);
}
