// The video instructions: arithmetic on selected bytes and half-words, with a second operation.
#include "instructions.hpp"
#include "relations.hpp"

#include <cstdint>
#include <string_view>

namespace gridstride::detail::ptx {
namespace {

enum class opcode { add, sub, absdiff, average, min, max, shl, shr, set };

/// What the scalar and the SIMD forms share.
struct primary_operation {
  static primary_operation take(decoder& d, opcode is) {
    // A comparison has no type for its result.
    const type result = is == opcode::set ? u32 : d.take_integer_type();
    return {.is = is,
            .result = result,
            .a = d.take_integer_type(),
            .b = d.take_integer_type(),
            .saturates = d.take("sat"),
            .wraps = (is == opcode::shl || is == opcode::shr) && d.take_one({"clamp", "wrap"}) == 1,
            .test = is == opcode::set ? &d.take_row(relations) : nullptr};
  }

  wide exact(wide x, wide y) const {
    switch (is) {
      case opcode::add: return x + y;
      case opcode::sub: return x - y;
      case opcode::absdiff: return magnitude(x - y);
      case opcode::average: return (x + y + (x + y >= 0 ? 1 : 0)) >> 1;
      case opcode::min: return smaller(x, y);
      case opcode::max: return larger(x, y);
      case opcode::shl: return x << (wraps ? y & 31 : smaller(y, 32));
      case opcode::shr: return x >> (wraps ? y & 31 : smaller(y, 32));
      default: return test->holds(x, y) ? 1 : 0;
    }
  }

  wide operator()(wide x, wide y, int result_bits) const {
    return saturates ? saturate(exact(x, y), result.resized(result_bits)) : exact(x, y);
  }

  opcode is;
  type result, a, b;
  bool saturates;
  bool wraps;
  const relation* test;
};

/// Takes the next operand's selector, such as `.b3210`. It must name lanes of `bits` bits, each
/// below `lanes`. Returns its digits.
std::string_view take_lanes(decoder& d, int bits, int lanes, std::string_view otherwise) {
  const std::string_view selector = d.take_selector();
  if (selector.empty()) return otherwise;
  bool valid = selector.size() > 1 && selector.front() == (bits == 8 ? 'b' : 'h');
  for (const char digit : selector.substr(1)) valid = valid && digit >= '0' && digit < '0' + lanes;
  if (!valid) d.reject("the selector .", selector);
  return selector.substr(1);
}

/// The byte, the half-word or the whole that a scalar instruction selects from the next operand.
struct subword {
  static subword take(decoder& d, type as) {
    const std::string_view selector = d.take_selector();
    if (selector.empty()) return {as, 0};
    const int bits = selector.front() == 'b' ? 8 : 16;
    const std::string_view digits = take_lanes(d, bits, 32 / bits, {});
    if (digits.size() != 1) d.reject("the selector .", selector);
    return {as.resized(bits), digits.front() - '0'};
  }

  wide of(std::uint64_t word) const { return extract(word, as, lane); }

  type as;
  int lane;
};

void define_scalar(decoder& d, opcode is) {
  const primary_operation operation = primary_operation::take(d, is);
  const int secondary = d.take_any({"add", "min", "max"});
  const subword merged = subword::take(d, operation.result);
  const slot to = d.destination();
  const subword part_of_a = subword::take(d, operation.a);
  const slot a = d.source(u32);
  const subword part_of_b = subword::take(d, operation.b);
  const slot b = d.source(u32);
  const slot c = d.source_or(u32, 0);
  d.emit([=](frame& r) {
    wide x = operation(part_of_a.of(r[a]), part_of_b.of(r[b]), merged.as.bits);
    const wide y = r.integer(c, operation.result);
    if (secondary >= 0) x = secondary == 0 ? x + y : secondary == 1 ? smaller(x, y) : larger(x, y);
    r[to] = (r[c] & ~deposit(-1, merged.as, merged.lane)) | deposit(x, merged.as, merged.lane);
  });
}

void video_multiply_add(decoder& d) {
  d.take_integer_type();  // the factors' types decide whether the result is signed
  const type type_of_a = d.take_integer_type();
  const type type_of_b = d.take_integer_type();
  const type result = type_of_a.is_signed() || type_of_b.is_signed() ? s32 : u32;
  const int plus_one = d.take("po") ? 1 : 0;
  const int shift = d.take("shr7") ? 7 : d.take("shr15") ? 15 : 0;
  const bool saturates = d.take("sat");
  const slot to = d.destination();
  const subword part_of_a = subword::take(d, type_of_a);
  const slot a = d.source(u32);
  const subword part_of_b = subword::take(d, type_of_b);
  const slot b = d.source(u32);
  const slot c = d.source(u32);
  d.emit([=](frame& r) {
    const wide product = part_of_a.of(r[a]) * part_of_b.of(r[b]);
    const wide x = (product + r.integer(c, result) + plus_one) >> shift;
    r.set(to, saturates ? saturate(x, result) : x);
  });
}

/// For each lane of a SIMD instruction, which of the lanes of `{a, b}` it reads.
struct swizzle {
  static swizzle take(decoder& d, int lanes, std::string_view otherwise) {
    const std::string_view digits = take_lanes(d, 32 / lanes, 2 * lanes, otherwise);
    if (static_cast<int>(digits.size()) != lanes) d.reject("the selector ", digits);
    swizzle chosen{};
    for (const char digit : digits) chosen.source[--lanes] = digit - '0';
    return chosen;
  }

  int source[4];
};

void define_simd(decoder& d, opcode is, int lanes) {
  const int bits = 32 / lanes;
  const primary_operation operation = primary_operation::take(d, is);
  const bool accumulates = d.take("add");
  unsigned enabled = 0;
  for (const char digit : take_lanes(d, bits, lanes, "3210")) enabled |= 1U << (digit - '0');
  const slot to = d.destination();
  const swizzle for_a = swizzle::take(d, lanes, lanes == 4 ? "3210" : "10");
  const slot a = d.source(u32);
  const swizzle for_b = swizzle::take(d, lanes, lanes == 4 ? "7654" : "32");
  const slot b = d.source(u32);
  const slot c = d.source(u32);
  d.emit([=](frame& r) {
    const std::uint64_t both = r[b] << 32 | r.word(a);
    const type lane = u32.resized(bits);
    std::uint64_t result = r[c];
    for (int i = 0; i < lanes; ++i) {
      if ((enabled >> i & 1) == 0) continue;
      const wide x = operation(extract(both, operation.a.resized(bits), for_a.source[i]),
                               extract(both, operation.b.resized(bits), for_b.source[i]), bits);
      if (accumulates) result += static_cast<std::uint64_t>(x);
      else result = (result & ~deposit(-1, lane, i)) | deposit(x, lane, i);
    }
    r[to] = result;
  });
}

/// The last character of the opcode gives the number of lanes.
template <opcode Is>
void video(decoder& d) {
  const char last = d.opcode().back();
  if (last == '2' || last == '4') define_simd(d, Is, last - '0');
  else define_scalar(d, Is);
}

constexpr instruction video_table[] = {
    {"vadd", video<opcode::add>},          {"vadd2", video<opcode::add>},
    {"vadd4", video<opcode::add>},         {"vsub", video<opcode::sub>},
    {"vsub2", video<opcode::sub>},         {"vsub4", video<opcode::sub>},
    {"vabsdiff", video<opcode::absdiff>},  {"vabsdiff2", video<opcode::absdiff>},
    {"vabsdiff4", video<opcode::absdiff>}, {"vmin", video<opcode::min>},
    {"vmin2", video<opcode::min>},         {"vmin4", video<opcode::min>},
    {"vmax", video<opcode::max>},          {"vmax2", video<opcode::max>},
    {"vmax4", video<opcode::max>},         {"vset", video<opcode::set>},
    {"vset2", video<opcode::set>},         {"vset4", video<opcode::set>},
    {"vmad", video_multiply_add},          {"vavrg2", video<opcode::average>},
    {"vavrg4", video<opcode::average>},    {"vshl", video<opcode::shl>},
    {"vshr", video<opcode::shr>},
};

}  // namespace

constinit const family video_instructions{video_table};

}  // namespace gridstride::detail::ptx
