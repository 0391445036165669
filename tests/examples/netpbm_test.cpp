#include "netpbm.hpp"

#include "support/check.hpp"

#include <sstream>

namespace {

using namespace std::string_literals;
using samples = std::vector<std::uint8_t>;

netpbm::picture read(const std::string& text) {
  std::istringstream in(text);
  return netpbm::read(in, "p.ppm");
}

std::string picture_refusal(const std::string& text) {
  return test::message_of<std::runtime_error>([&] { read(text); });
}

}  // namespace

TEST_CASE("The picture reader takes binary and plain files of any depth") {
  const netpbm::picture color = read("P6\n# a note\n1 2\n255\n\n #\0ab"s);
  CHECK((color.width == 1 && color.height == 2 && color.channels == 3));
  CHECK(color.samples == samples{'\n', ' ', '#', 0, 'a', 'b'});
  CHECK(read("P5 2 1 65535 \xff\xff\x80\0"s).samples == samples{255, 128});
  CHECK(read("P2\r\n3#width\r\n1\r\n15\r\n0 15\r\n# last\r\n1").samples == samples{0, 255, 17});
  CHECK(read("P3 1 1 255 1 2 3\n").samples == samples{1, 2, 3});
}

TEST_CASE("The picture reader finds the raster after any line end") {
  for (const std::string end : {"\n", "\r", "\r\n"}) {
    for (const std::string raster : {"ab", "\nb", "a\n", "\r\n", " P", "##"}) {
      CAPTURE(end, raster);
      std::string file;
      for (const char* line : {"P5", "# note", "2 1", "255# note"}) file.append(line).append(end);
      CHECK(read(file + raster).samples == samples(raster.begin(), raster.end()));
    }
  }
  CHECK(read("P5 2 1 255\r\nab").samples == samples{'a', 'b'});
  CHECK(read("P5 2 1 255\r\nb").samples == samples{'\n', 'b'});
}

TEST_CASE("The picture reader lets pass what editors add, and further images") {
  CHECK(read("\xef\xbb\xbfP2 2 1 255 1 2\n\n# end").samples == samples{1, 2});
  CHECK(read("P5 2 1 255\nab\n").samples == samples{'a', 'b'});
  CHECK(read("P5 2 1 255\nabP5 1 1 255\nc").samples == samples{'a', 'b'});
}

TEST_CASE("The picture reader says why it refuses a file") {
  test::check_mentions(picture_refusal("\x89PNG"), {"p.ppm", "not a PGM or PPM"});
  test::check_mentions(picture_refusal(""), {"empty"});
  test::check_mentions(picture_refusal("P5 0 1 255 "), {"width"});
  test::check_mentions(picture_refusal("P5 99999999999 1 255 "), {"width"});
  test::check_mentions(picture_refusal("P5 1 1 65536 ab"), {"65535"});
  test::check_mentions(picture_refusal("P5 2 2000000000 255 abc"), {"row 2"});
  test::check_mentions(picture_refusal("P5 1 1 300 \x01"), {"stop in row 1"});
  test::check_mentions(picture_refusal("P2 1 1 7 8"), {"over 7"});
  test::check_mentions(picture_refusal("P2 2 1 9 1 2.5"), {"not a whole number"});
  test::check_mentions(picture_refusal("P2 1 1 9 1\n# note\n2"), {"more samples", "height"});
  test::check_mentions(picture_refusal("P5 1 1 255\na\n"), {"more samples", "height"});
  test::check_mentions(picture_refusal("P5 2 1 255 \na\n"), {"more samples", "white space"});
  test::check_mentions(picture_refusal("P5\r\n2 1\r\n255\r\na\r\n"), {"more samples", "as text"});
  test::check_mentions(picture_refusal("P5\r\n2 1\r\n255\r\na"), {"stop in row 1"});
}
