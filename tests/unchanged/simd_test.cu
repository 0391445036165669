#include "managed.hpp"

#include <climits>

namespace {

struct outcome {
  int line;
  unsigned found;
  unsigned expected;
};

#define EXPECT(call, expected) \
  *out++ = {__LINE__, static_cast<unsigned>(call), static_cast<unsigned>(expected)}

__global__ void arithmetic(outcome* out) {
  EXPECT(__vadd4(0xff7f0180, 0x01010280), 0x00800300);
  EXPECT(__vaddus4(0xff7f0180, 0x01010280), 0xff8003ff);
  EXPECT(__vaddss4(0xff7f0180, 0x01010280), 0x007f0380);
  EXPECT(__vadd2(0xffff00ff, 0x00010001), 0x00000100);
  EXPECT(__vaddss2(0x7fff8000, 0x0001ffff), 0x7fff8000);
  EXPECT(__vsub4(0x00800503, 0x01010305), 0xff7f02fe);
  EXPECT(__vsubus4(0x00800503, 0x01010305), 0x007f0200);
  EXPECT(__vsubss4(0x00800503, 0x01010305), 0xff8002fe);
  EXPECT(__vabs4(0x80ff7f00), 0x80017f00);
  EXPECT(__vabsss4(0x80ff7f00), 0x7f017f00);
  EXPECT(__vneg2(0x80000001), 0x8000ffff);
  EXPECT(__vnegss2(0x80000001), 0x7fffffff);
  EXPECT(__vabsdiffu4(0x807f0001, 0x7f800100), 0x01010101);
  EXPECT(__vabsdiffs4(0x807f0001, 0x7f800100), 0xffff0101);
  EXPECT(__vsadu4(0x807f0001, 0x7f800100), 4);
  EXPECT(__vsads4(0x807f0001, 0x7f800100), 512);
  EXPECT(__vsadu2(0xffff0000, 0x0000ffff), 0x1fffe);
  EXPECT(__vavgs4(0xff01fd03, 0), 0xff01fe02);
  EXPECT(__vavgu4(0xff01fd03, 0xff000000), 0xff017f02);
  EXPECT(__vhaddu4(0xff01fd03, 0xff000000), 0xff007e01);
  EXPECT(__vmins4(0x80017f02, 0x7f028001), 0x80018001);
  EXPECT(__vmaxu2(0x80000001, 0x7fff0002), 0x80000002);
}

__global__ void comparisons(outcome* out) {
  EXPECT(__vcmpeq4(0x01020304, 0x01000300), 0xff00ff00);
  EXPECT(__vseteq4(0x01020304, 0x01000300), 0x01000100);
  EXPECT(__vcmpne2(0x00010002, 0x00010003), 0x0000ffff);
  EXPECT(__vcmplts4(0x80010203, 0x01010302), 0xff00ff00);
  EXPECT(__vcmpltu4(0x80010203, 0x01010302), 0x0000ff00);
  EXPECT(__vsetles4(0x80010203, 0x01010302), 0x01010100);
  EXPECT(__vsetgtu4(0x80010203, 0x01010302), 0x01000001);
  EXPECT(__vcmpges2(0x80000005, 0x00000005), 0x0000ffff);
}

__global__ void fused(outcome* out) {
  EXPECT(__vimax3_s32(-5, -2, -9), -2);
  EXPECT(__vimax3_s32_relu(-5, -2, -9), 0);
  EXPECT(__vimin3_u32(~0U, 7, 9), 7);
  EXPECT(__vimin3_s16x2(0x00018000, 0xffff0001, 0x00020002), 0xffff8000);
  EXPECT(__vimax3_u16x2(0x00018000, 0xffff0001, 0x00020002), 0xffff8000);
  EXPECT(__vimin_s16x2_relu(0x0003ffff, 0x00050001), 0x00030000);
  EXPECT(__viaddmax_s32(2, 3, 4), 5);
  EXPECT(__viaddmax_s32(INT_MAX, 1, 4), 4);
  EXPECT(__viaddmin_u16x2(0xffff0004, 0x00020004, 0x00050005), 0x00010005);
  EXPECT(__viaddmin_s16x2_relu(0xfffd0001, 0x00010001, 0x00050005), 0x00000002);
  bool high = false;
  bool low = true;
  EXPECT(__vibmax_s16x2(0x0004ffff, 0x00040001, &high, &low), 0x00040001);
  EXPECT(high && !low, true);
  EXPECT(__vibmin_s32(-1, 1, &low), -1);
  EXPECT(__vibmin_u32(~0U, 1, &high), 1);
  EXPECT(low && !high, true);
}

void check_all(void (*kernel)(outcome*)) {
  const test::managed<outcome> buffer(64);
  kernel<<<1, 1>>>(buffer.data());
  const std::vector<outcome> outcomes = buffer.read();
  REQUIRE(outcomes[0].line != 0);
  for (const outcome& one : outcomes) {
    if (one.line == 0) break;
    CAPTURE(one.line);
    CHECK(one.found == one.expected);
  }
}

}  // namespace

TEST_CASE("Packed arithmetic wraps, saturates and rounds in each lane") { check_all(arithmetic); }

TEST_CASE("A packed comparison gives a mask or a 1 in each lane") { check_all(comparisons); }

TEST_CASE("The fused minimum and maximum work on words and halfwords") { check_all(fused); }
