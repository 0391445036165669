#include "npy.hpp"

#include "examples/npy_file.hpp"
#include "support/check.hpp"

namespace {

using namespace std::string_literals;

using test::npy_file;
using test::npy_header;

void check_refused(const std::string& bytes, const std::string& cause) {
  test::check_mentions(test::message_of<std::runtime_error>([&] { npy::parse(bytes); }), {cause});
}

}  // namespace

TEST_CASE("The .npy reader takes every version, byte order and memory order") {
  const npy::array little = npy::parse(npy_file(npy_header("'<i2'", "(2, 1)"), "\x01\x02\xff\xff"));
  CHECK(little.shape == std::vector<std::int64_t>{2, 1});
  CHECK_FALSE(little.fortran_order);
  CHECK(std::get<std::vector<std::int16_t>>(little.values) == std::vector<std::int16_t>{513, -1});

  const npy::array big =
      npy::parse(npy_file(npy_header("'>f4'", "(1L,)", "True"), "\x3f\xc0\0\0"s, 2));
  CHECK(big.fortran_order);
  CHECK(std::get<std::vector<float>>(big.values) == std::vector{1.5F});

  CHECK(npy::parse(npy_file(npy_header("'|u1'", "(0, 3)"), "", 3)).shape ==
        std::vector<std::int64_t>{0, 3});
}

TEST_CASE("The .npy reader widens float16 exactly") {
  const npy::array halves = npy::parse(
      npy_file(npy_header("'>f2'", "(5,)"), "\x3c\x01\xfb\xff\x00\x01\x03\xff\xfc\x00"s));
  CHECK(std::get<std::vector<float>>(halves.values) ==
        std::vector<float>{1 + 0x1p-10F, -65504, 0x1p-24F, 1023 * 0x1p-24F, -INFINITY});
}

TEST_CASE("The .npy reader takes strings and times") {
  CHECK(std::get<std::vector<std::string>>(
            npy::parse(npy_file(npy_header("'|S3'", "(2,)"), "catox\0"s)).values) ==
        std::vector{"cat"s, "ox\0"s});
  CHECK(std::get<std::vector<std::int64_t>>(
            npy::parse(npy_file(npy_header("'>m8[s]'", "(1,)"), "\0\0\0\0\0\0\x01\x02"s)).values) ==
        std::vector<std::int64_t>{258});
}

TEST_CASE("The .npy reader names the cause of a refusal") {
  check_refused("", "empty");
  check_refused("1,2,3\n", "not a .npy file");
  check_refused("PK\x03\x04", ".npz");
  check_refused(npy_file(npy_header("'<f4'", "(1,)"), "abcd", 9), "version 9");
  check_refused(npy_file(npy_header("'<c8'", "(1,)"), "abcdefgh"), "'<c8'");
  check_refused(npy_file(npy_header("[('a', '<f4')]", "(1,)"), "abcd"), "structured");
  check_refused(npy_file(npy_header("'|O'", "(1,)"), "abcd"), "pickled");
  check_refused(npy_file(npy_header("'<V2'", "(1,)"), "ab"), "bfloat16");
  check_refused(npy_file(npy_header("'<f16'", "(0,)"), ""), "long double");
  check_refused(npy_file(npy_header("'<U0'", "(1,)"), ""), "no length");
  check_refused(npy_file(npy_header("'>M8[D]'", "(1,)"), "\x80\0\0\0\0\0\0\0"s), "NaT");
  check_refused(npy_file(npy_header("'<f4'", "(2,)"), "abcd"),
                "needs 8 bytes of data, and it has 4");
  check_refused(npy_file(npy_header("'<f4'", "(1,)"), "abcde"), "too long");
  check_refused(npy_file(npy_header("'<f4'", "(-1,)"), ""), "shape");
  check_refused(npy_file(npy_header("'<f4'", "(4611686018427387904, 4)"), ""), "too large");
  check_refused(npy_file("{'descr': '<f4'}", ""), "fortran_order");
  test::check_mentions(test::message_of<std::runtime_error>([] { npy::read("absent.npy"); }),
                       {"absent.npy", "No such file"});

  const std::string whole = npy_file(npy_header("'<f4'", "(1,)"), "abcd");
  for (std::size_t size = 6; size < whole.size(); ++size)
    check_refused(whole.substr(0, size), "cut short");
}
