// Comparison and selection.
#include "instructions.hpp"
#include "reals.hpp"
#include "relations.hpp"

#include <cstdint>

namespace gridstride::detail::ptx {
namespace {

/// The `a, b{, c}` of `set` and `setp`: compare `a` with `b`, then perhaps combine that with `c`.
struct comparison {
  enum class joined_by { nothing = -1, conjunction, disjunction, exclusion };

  static comparison take(decoder& d) {
    const real_format format{.as = d.take_type(), .flushes_subnormals = d.take("ftz")};
    const auto join = static_cast<joined_by>(d.take_any({"and", "or", "xor"}));
    return {format,
            &d.take_row(relations),
            join,
            d.source(format.as),
            d.source(format.as),
            join == joined_by::nothing ? slot{} : d.source(pred)};
  }

  bool compare(const frame& r, int lane) const {
    if (format.as.is_real()) return test->holds(format.read(r[a], lane), format.read(r[b], lane));
    return test->holds(r.integer(a, format.as, lane), r.integer(b, format.as, lane));
  }

  bool combine(const frame& r, bool outcome) const {
    switch (join) {
      case joined_by::conjunction: return outcome && r.test(c);
      case joined_by::disjunction: return outcome || r.test(c);
      case joined_by::exclusion: return outcome != r.test(c);
      default: return outcome;
    }
  }

  real_format format;
  const relation* test;
  joined_by join;
  slot a, b, c;
};

/// In `p|q`, `q` is from the opposite outcome, or from the second lane of a packed type.
void set_predicate(decoder& d) {
  const destination_pair to = d.destination_and_predicate();
  d.emit([to, test = comparison::take(d)](frame& r) {
    const bool outcome = test.compare(r, 0);
    const bool p = test.combine(r, outcome);
    const bool q = test.combine(r, test.format.as.lanes == 2 ? test.compare(r, 1) : !outcome);
    r.set(to.value, p);
    r.set(to.predicate, q);
  });
}

void set(decoder& d) {
  const type result = d.take_type();
  const slot to = d.destination();
  const comparison test = comparison::take(d);
  const type lane_type = u32.resized(result.total_bits() / test.format.as.lanes);
  const wide truth = result.is_real() ? encode(1.0, result) : ~std::uint64_t{0};
  d.emit([=](frame& r) {
    std::uint64_t word = 0;
    for (int lane = 0; lane < test.format.as.lanes; ++lane)
      if (test.combine(r, test.compare(r, lane))) word |= deposit(truth, lane_type, lane);
    r[to] = word;
  });
}

void select_by_predicate(decoder& d) {
  const type as = d.take_type();
  if (as.lanes != 1) d.reject("this type");
  d.compute([](wide a, wide b, wide c) { return c != 0 ? a : b; }, as, as, pred);
}

void select_by_sign(decoder& d) {
  const type as = d.take_type();
  const real_format chooser{.as = d.take_type(32), .flushes_subnormals = d.take("ftz")};
  d.compute(
      [=](wide a, wide b, wide c) {
        const auto bits = static_cast<std::uint64_t>(c);
        return (chooser.as.is_real() ? chooser.read(bits) >= 0 : c >= 0) ? a : b;
      },
      as, as, chooser.as);
}

void test_class(decoder& d) {
  enum : unsigned { zero = 1, subnormal = 2, normal = 4, infinite = 8, nan = 16 };
  static constexpr struct {
    std::string_view name;
    unsigned classes;
  } properties[] = {{"finite", zero | subnormal | normal},
                    {"infinite", infinite},
                    {"number", zero | subnormal | normal | infinite},
                    {"notanumber", nan},
                    {"normal", zero | normal},  // PTX counts the zeros
                    {"subnormal", subnormal}};
  const unsigned wanted = d.take_row(properties).classes;
  const type as = d.take_one({"f32", "f64"}) == 0 ? f32 : f64;
  d.compute(
      [=](wide a) {
        const bool has_fraction = (a & low_bits(as.fraction_bits)) != 0;
        const wide exponent = a >> as.fraction_bits & low_bits(as.exponent_bits);
        unsigned found = normal;
        if (exponent == 0) found = has_fraction ? subnormal : zero;
        if (exponent == low_bits(as.exponent_bits)) found = has_fraction ? nan : infinite;
        return (wanted & found) != 0;
      },
      as);
}

constexpr instruction comparison_table[] = {
    {"setp", set_predicate},  {"set", set},          {"selp", select_by_predicate},
    {"slct", select_by_sign}, {"testp", test_class},
};

}  // namespace

constinit const family comparison_instructions{comparison_table};

}  // namespace gridstride::detail::ptx
