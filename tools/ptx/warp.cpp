// Instructions by which the lanes of a warp exchange values.
#include <gridstride/emulator/detail/this_thread.hpp>

#include "instructions.hpp"

#include <bit>
#include <cstdint>
#include <string_view>

namespace gridstride::detail::ptx {
namespace {

namespace this_thread = emulator::this_thread;
using emulator::lane_values;

const lane_values& gather(const char* operation, const frame& r, slot mask, std::uint64_t value) {
  return this_thread::warp_gather(operation, r.word(mask), value, r.where);
}

unsigned lanes_with(const lane_values& values, std::uint64_t wanted) {
  unsigned found = 0;
  for (unsigned lane = 0; lane < warpSize; ++lane)
    found |= unsigned{values[lane] == wanted} << lane;
  return found & values.lanes;
}

void shuffle(decoder& d) {
  enum direction { up, down, butterfly, indexed };
  d.require("sync");
  d.require("b32");
  const int mode = d.take_one({"up", "down", "bfly", "idx"});
  const destination_pair to = d.destination_and_predicate();
  const slot value = d.source(u32);
  const slot distance = d.source(u32);
  const slot bounds = d.source(u32);
  const slot mask = d.source(u32);
  d.emit([=](frame& r) {
    const int me = this_thread::lane();
    const auto b = static_cast<int>(r[distance] & 31);
    const auto segment = static_cast<int>(r[bounds] >> 8 & 31);  // the bits that name a segment
    const int limit = (me & segment) | (static_cast<int>(r[bounds] & 31) & ~segment);
    const int sources[] = {me - b, me + b, me ^ b, (me & segment) | (b & ~segment)};
    const bool in_range = mode == up ? sources[mode] >= limit : sources[mode] <= limit;
    const auto from = static_cast<unsigned>(in_range ? sources[mode] : me);

    const lane_values& values = gather("shfl.sync", r, mask, r.word(value));
    // A lane that takes no part gives an undefined value, so here one that no test expects.
    r[to.value] = (values.lanes >> from & 1) != 0 ? values[from] : 0xdbdbdbdb;
    r.set(to.predicate, in_range);
  });
}

void vote(decoder& d) {
  enum question { all, any, uniform, ballot };
  d.require("sync");
  const int mode = d.take_one({"all", "any", "uni", "ballot"});
  d.require(mode == ballot ? "b32" : "pred");
  const slot to = d.destination();
  const slot mine = d.source(pred);
  const slot mask = d.source(u32);
  d.emit([=](frame& r) {
    const lane_values& votes = gather("vote.sync", r, mask, r[mine] & 1);
    const unsigned ayes = lanes_with(votes, 1);
    const unsigned answers[] = {ayes == votes.lanes, ayes != 0, ayes == votes.lanes || ayes == 0,
                                ayes};
    r[to] = answers[mode];
  });
}

void match(decoder& d) {
  d.require("sync");
  const bool needs_all = d.take_one({"any", "all"}) == 1;
  const type as = d.take_integer_type();
  const destination_pair to = d.destination_and_predicate();
  const slot value = d.source(as);
  const slot mask = d.source(u32);
  d.emit([=](frame& r) {
    const std::uint64_t mine = r[value] & low_bits(as.bits);
    const lane_values& values = gather("match.sync", r, mask, mine);
    const unsigned same = lanes_with(values, mine);
    r[to.value] = needs_all && same != values.lanes ? 0 : same;
    r.set(to.predicate, same == values.lanes);
  });
}

void reduce(decoder& d) {
  static constexpr struct {
    std::string_view name;
    wide (*combine)(wide, wide);
  } operations[] = {
      {"add", [](wide a, wide b) { return a + b; }},
      {"min", smaller},
      {"max", larger},
      {"and", [](wide a, wide b) { return a & b; }},
      {"or", [](wide a, wide b) { return a | b; }},
      {"xor", [](wide a, wide b) { return a ^ b; }},
  };
  d.require("sync");
  const auto combine = d.take_row(operations).combine;
  const type as = d.take_integer_type();
  const slot to = d.destination();
  const slot value = d.source(as);
  const slot mask = d.source(u32);
  d.emit([=](frame& r) {
    const lane_values& values = gather("redux.sync", r, mask, r[value]);
    wide total = r.integer(value, as);
    for (unsigned rest = values.lanes & ~(1U << this_thread::lane()); rest != 0; rest &= rest - 1)
      total = combine(total, extract(values.of_lane[std::countr_zero(rest)], as));
    r.set(to, total);
  });
}

void elect(decoder& d) {
  d.require("sync");
  const destination_pair to = d.destination_and_predicate();
  d.emit([to, mask = d.source(u32)](frame& r) {
    const int leader = std::countr_zero(gather("elect.sync", r, mask, 0).lanes);
    r.set(to.value, leader);
    r.set(to.predicate, leader == this_thread::lane());
  });
}

void active_mask(decoder& d) {
  d.require("b32");
  d.emit([to = d.destination()](frame& r) { r[to] = this_thread::active_mask(r.where); });
}

constexpr instruction warp_table[] = {
    {"shfl", shuffle}, {"vote", vote},   {"match", match},
    {"redux", reduce}, {"elect", elect}, {"activemask", active_mask},
};

}  // namespace

constinit const family warp_instructions{warp_table};

}  // namespace gridstride::detail::ptx
