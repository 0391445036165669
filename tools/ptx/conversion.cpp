// Moves between registers, and conversions between types.
#include "instructions.hpp"
#include "reals.hpp"

#include <cmath>
#include <cstdint>

namespace gridstride::detail::ptx {
namespace {

using unsigned_wide = __uint128_t;

/// A plain move is one piece to one piece. With a vector on one side, it packs or unpacks.
void move(decoder& d) {
  const type as = d.take_type(128);
  if (const int count = d.take_vector_size(); count > 1) {
    const slots to = d.destinations(count);
    const slots from = d.sources(count, as);
    d.emit([=](frame& r) {
      register_value values[slots::capacity];
      for (int i = 0; i < count; ++i) values[i] = r.whole(from[i]);
      for (int i = 0; i < count; ++i) r.whole(to[i]) = values[i];
    });
    return;
  }

  const auto pieces = [&] { return d.next_vector_size() > 1 ? d.next_vector_size() : 1; };
  const slots to = d.destinations(pieces());
  const int count = pieces();
  const slots from = d.sources(count, count == 1 ? as : u32.resized(as.total_bits() / count));
  const int width = as.total_bits() / (to.count * from.count);
  if (to.count == 1 && from.count == 1) {
    d.emit([to = to[0], from = from[0]](frame& r) { r.whole(to) = r.whole(from); });
  } else if (to.count == 1) {
    d.emit([=](frame& r) {
      unsigned_wide all = 0;
      for (int i = from.count - 1; i >= 0; --i) all = all << width | (r[from[i]] & low_bits(width));
      r.whole(to[0]) = {static_cast<std::uint64_t>(all), static_cast<std::uint64_t>(all >> 64)};
    });
  } else if (from.count == 1) {
    d.emit([=](frame& r) {
      const unsigned_wide all = unsigned_wide{r.whole(from[0]).high} << 64 | r[from[0]];
      for (int i = 0; i < to.count; ++i) r[to[i]] = static_cast<std::uint64_t>(all >> (i * width));
    });
  } else {
    d.reject("two vectors");
  }
}

/// `.rni` and its kin, as a `rounding`, or -1.
int take_integer_rounding(decoder& d) { return d.take_any({"rni", "rzi", "rmi", "rpi"}); }

// An integer result is extended to the width of its register, which may be more than its type's.
void integer_to_integer(decoder& d, type to, type from) {
  if (d.take("sat")) d.compute([=](wide a) { return saturate(a, to); }, from);
  else d.compute([=](wide a) { return extract(static_cast<std::uint64_t>(a), to); }, from);
}

void real_to_integer(decoder& d, type to, type from) {
  const int mode = take_integer_rounding(d);
  if (mode < 0) d.reject("no integer rounding");
  d.take("sat");  // implied
  const real_format source{.as = from, .flushes_subnormals = d.take("ftz") && from == f32};
  const wide from_nan =
      to.bits == 64 || from.bits == 64 ? extract(std::uint64_t{1} << (to.bits - 1), to) : 0;
  d.compute(
      [=](wide a) {
        const double x = source.read(static_cast<std::uint64_t>(a));
        if (std::isnan(x)) return from_nan;
        const double whole = round_to_integer(x, static_cast<rounding>(mode));
        return saturate(static_cast<wide>(std::fmax(-0x1p65, std::fmin(whole, 0x1p65))), to);
      },
      from);
}

/// A double that rounds to `format` as `a` does.
double to_double(wide a, const real_format& format) {
  constexpr int spare_bits = 64 - 53;
  const auto size = static_cast<std::uint64_t>(magnitude(a));
  if (size >> 53 == 0) return static_cast<double>(static_cast<std::int64_t>(a));
  if (format.as == f64) {
    const auto join = [](double high, double low, double) { return high * 0x1p32 + low; };
    return rounded(format.mode, join, static_cast<double>(a >> 32),
                   static_cast<double>(a & low_bits(32)), 0);
  }
  // Of the bits that a double may lack, all that matters to a narrower type is whether any is set.
  const std::uint64_t sticky = (size & low_bits(spare_bits)) != 0 ? 1 : 0;
  const auto rounded_to_odd = static_cast<double>((size >> spare_bits | sticky) << spare_bits);
  return a < 0 ? -rounded_to_odd : rounded_to_odd;
}

void integer_to_real(decoder& d, type to, type from) {
  const real_format result = real_format::take(d, to);
  d.compute([=](wide a) { return result.write(to_double(a, result)); }, from);
}

void real_to_real(decoder& d, type to, type from) {
  real_format result = real_format::take(d, to);
  if (d.take("rna")) result.mode = rounding::nearest_away;
  result.clamps_to_finite = d.take("satfinite");
  // Here `.ftz` concerns `.f32` alone.
  const real_format source{.as = from,
                           .flushes_subnormals = result.flushes_subnormals && from == f32};
  result.flushes_subnormals = result.flushes_subnormals && to == f32;

  const auto convert = [=, mode = take_integer_rounding(d)](wide a, int from_lane, int to_lane) {
    const double x = source.read(static_cast<std::uint64_t>(a), from_lane);
    return result.write(mode < 0 ? x : round_to_integer(x, static_cast<rounding>(mode)), to_lane);
  };
  if (to.lanes == 1 && from.lanes == 1) {
    d.compute([=](wide a) { return convert(a, 0, 0); }, from);
  } else if (to.lanes == 2 && from.lanes == 1) {
    d.compute([=](wide a, wide b) { return convert(a, 0, 1) | convert(b, 0, 0); }, from, from);
  } else if (to.lanes == 2) {
    d.compute([=](wide a) { return convert(a, 1, 1) | convert(a, 0, 0); }, u64);
  } else {
    d.reject("these types");
  }
}

/// Saturates `a` and `b`, and shifts them into the low end of `c`.
void saturate_and_pack(decoder& d, type to) {
  if (to.bits > 16) d.reject("this type");
  d.require("sat");
  d.require("s32");
  const auto both = [=](wide a, wide b) {
    return deposit(saturate(a, to), to, 1) | deposit(saturate(b, to), to);
  };
  if (!d.take("b32")) d.compute(both, s32, s32);
  else
    d.compute([=](wide a, wide b, wide c) { return c << (2 * to.bits) | both(a, b); }, s32, s32,
              u32);
}

void convert(decoder& d) {
  const type to = d.take_type();
  if (d.take("pack")) return saturate_and_pack(d, to);
  const type from = d.take_type();
  if (to.is_real() && from.is_real()) real_to_real(d, to, from);
  else if (to.lanes != 1 || from.lanes != 1) d.reject("these types");
  else if (to.is_real()) integer_to_real(d, to, from);
  else if (from.is_real()) real_to_integer(d, to, from);
  else integer_to_integer(d, to, from);
}

constexpr instruction conversion_table[] = {{"mov", move}, {"cvt", convert}};

}  // namespace

constinit const family conversion_instructions{conversion_table};

}  // namespace gridstride::detail::ptx
