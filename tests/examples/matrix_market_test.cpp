#include "matrix_market.hpp"

#include "support/check.hpp"

namespace {

using entries = std::vector<double>;

entries dense(const std::string& text) {
  std::istringstream in(text);
  return matrix_market::read(in, "m.mtx").dense();
}

entries dense(const std::string& kind, const std::string& body) {
  return dense("%%MatrixMarket matrix " + kind + "\n" + body);
}

template <class... Text>
std::string refusal(const Text&... text) {
  return test::message_of<std::runtime_error>([&] { dense(text...); });
}

}  // namespace

TEST_CASE("The Matrix Market reader takes every real form") {
  CHECK(dense("coordinate real general", "2 3 3\n1 3 1.5\n2 1 -2\n1 3 1\n") ==
        entries{0, 0, 2.5, -2, 0, 0});
  CHECK(dense("coordinate integer symmetric", "2 2 2\n1 1 4\n2 1 3\n") == entries{4, 3, 3, 0});
  CHECK(dense("coordinate pattern symmetric", "2 2 1\n2 1\n") == entries{0, 1, 1, 0});
  CHECK(dense("coordinate real skew-symmetric", "2 2 1\n2 1 3\n") == entries{0, -3, 3, 0});
  CHECK(dense("array unsigned-integer general", "1 1\n4294967295\n") == entries{4294967295});
  CHECK(dense("array real general", "2 2\n1\n2\n3\n4\n") == entries{1, 3, 2, 4});
  CHECK(dense("array real symmetric", "2 2\n1\n2\n3\n") == entries{1, 2, 2, 3});
  CHECK(dense("array real skew-symmetric", "2 2\n5\n") == entries{0, -5, 5, 0});
}

TEST_CASE("The Matrix Market reader takes files as they are published") {
  CHECK(dense("\xef\xbb\xbf%%matrixmarket MATRIX Coordinate REAL General\r\n%\r\n\r\n % note\r\n"
              " 1\t3  3 \r\n1 1 .5E+1\r\n\r\n% between\r\n+1 2 +2.D-1\r\n1 3 1e-320") ==
        entries{5, 0.2, 1e-320});
  CHECK(dense("%%MatrixMarket matrix array real general\r% note\r1 2\r3\r4\r") == entries{3, 4});
}

TEST_CASE("The Matrix Market reader does not double a symmetric matrix that is listed in full") {
  const std::string symmetric = "coordinate real symmetric";
  test::check_mentions(refusal(symmetric, "2 2 3\n1 1 1\n2 1 3\n1 2 3\n"), {"(1, 2)", "general"});
  CHECK(dense(symmetric, "3 3 2\n1 2 4\n3 1 5\n") == entries{0, 4, 5, 4, 0, 0, 5, 0, 0});
}

TEST_CASE("The Matrix Market reader names the line that it refuses") {
  const std::string general = "coordinate real general";
  test::check_mentions(refusal(""), {"m.mtx, line 1", "%%MatrixMarket"});
  test::check_mentions(refusal("\x1f\x8b\x08"), {"line 1", "gunzip"});
  test::check_mentions(refusal("\xff\xfe%"), {"line 1", "UTF-16"});
  test::check_mentions(refusal("coordinate real\xc2\xa0general", ""), {"4 words", "\\xc2\\xa0"});
  test::check_mentions(refusal(general, "\r\n2 2 1\r\n3 1 1\r\n"), {"line 4"});
  test::check_mentions(refusal("coordinate complex general", ""), {"line 1", "'complex'"});
  test::check_mentions(refusal("array pattern general", ""), {"line 1", "pattern"});
  test::check_mentions(refusal("array real symmetric", "2 3\n"), {"line 2", "square"});
  test::check_mentions(refusal("array real skew-symmetric", "2 2\n"), {"line 2", "(2, 1)"});
  test::check_mentions(refusal(general, "%\n2 -2 1\n"), {"line 3", "'-2'"});
  test::check_mentions(refusal(general, "2 2 1\n\n0 1 1\n"), {"line 4", "row '0'", "1 to 2"});
  test::check_mentions(refusal(general, "2 2 1\n1 3 1\n"), {"line 3", "column '3'"});
  test::check_mentions(refusal(general, "2 2 1\n1 1\n"), {"line 3", "3 fields"});
  test::check_mentions(refusal(general, "2 2 9999999999999\n1 1 1\n"),
                       {"line 3", "ends before entry 2"});
  test::check_mentions(refusal(general, "2 2 1\n1 1 1\n2 2 1\n"), {"line 4", "more entries"});
  for (const std::string value : {"1,5", "nan", "inf", "1e999", "0x1d", "1x"}) {
    test::check_mentions(refusal(general, "2 2 1\n1 1 " + value), {"line 3", value});
  }
  test::check_mentions(refusal(general, "2000000000 2000000000 0\n"), {"too large"});
}
