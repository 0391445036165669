#include "npy.hpp"

#include "support/check.hpp"

namespace {

using namespace std::string_literals;

std::string file(const std::string& header, const std::string& data, char version = 1) {
  const std::string length =
      static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0');
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header(const std::string& type, const std::string& shape,
                   const std::string& order = "False") {
  return "{'descr': " + type + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }  \n";
}

void check_refused(const std::string& bytes, const std::string& cause) {
  test::check_mentions(test::message_of<std::runtime_error>([&] { npy::parse(bytes); }), {cause});
}

}  // namespace

TEST_CASE("The .npy reader takes every version, byte order and memory order") {
  const npy::array little = npy::parse(file(header("'<i2'", "(2, 1)"), "\x01\x02\xff\xff"));
  CHECK(little.shape == std::vector<std::int64_t>{2, 1});
  CHECK_FALSE(little.fortran_order);
  CHECK(std::get<std::vector<std::int16_t>>(little.values) == std::vector<std::int16_t>{513, -1});

  const npy::array big = npy::parse(file(header("'>f4'", "(1L,)", "True"), "\x3f\xc0\0\0"s, 2));
  CHECK(big.fortran_order);
  CHECK(std::get<std::vector<float>>(big.values) == std::vector{1.5F});

  CHECK(npy::parse(file(header("'|u1'", "(0, 3)"), "", 3)).shape ==
        std::vector<std::int64_t>{0, 3});
}

TEST_CASE("The .npy reader names the cause of a refusal") {
  check_refused("", "empty");
  check_refused("1,2,3\n", "not a .npy file");
  check_refused("PK\x03\x04", ".npz");
  check_refused(file(header("'<f4'", "(1,)"), "abcd", 9), "version 9");
  check_refused(file(header("'<c8'", "(1,)"), "abcdefgh"), "'<c8'");
  check_refused(file(header("[('a', '<f4')]", "(1,)"), "abcd"), "structured");
  check_refused(file(header("'<f4'", "(2,)"), "abcd"), "needs 8 bytes of data, and it has 4");
  check_refused(file(header("'<f4'", "(1,)"), "abcde"), "too long");
  check_refused(file(header("'<f4'", "(-1,)"), ""), "shape");
  check_refused(file(header("'<f4'", "(4611686018427387904, 4)"), ""), "too large");
  check_refused(file("{'descr': '<f4'}", ""), "fortran_order");
  test::check_mentions(test::message_of<std::runtime_error>([] { npy::read("absent.npy"); }),
                       {"absent.npy", "No such file"});

  const std::string whole = file(header("'<f4'", "(1,)"), "abcd");
  for (std::size_t size = 6; size < whole.size(); ++size)
    check_refused(whole.substr(0, size), "cut short");
}
