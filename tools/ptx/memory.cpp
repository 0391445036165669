// Loads, stores and addresses.
#include <gridstride/emulator/detail/this_thread.hpp>

#include "access.hpp"
#include "instructions.hpp"

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace gridstride::detail::ptx {
namespace {

namespace this_thread = emulator::this_thread;

/// The shape of what a load or a store moves.
struct transfer {
  static transfer take(decoder& d) {
    const type as = d.take_type(128);
    const int count = d.take_vector_size();
    const auto each = static_cast<std::size_t>(as.total_bits() / 8);
    const std::size_t bytes = each * static_cast<std::size_t>(count);
    if (bytes == 0 || bytes > most_access_bytes) d.reject("this type");
    return {as, count, each, bytes, bytes < 8 ? bytes : 8};
  }

  /// A narrow integer is extended to the width of its register.
  void to_registers(const std::byte* data, const frame& r, const slots& to) const {
    for (int i = 0; i < count; ++i, data += element_bytes) {
      register_value value{};
      checked_copy(&value, data, element_bytes);
      r.whole(to[i]) = value;
      if (as.is_signed() && as.lanes == 1) r.set(to[i], extract(value.low, as));
    }
  }

  void from_registers(std::byte* data, const frame& r, const slots& from) const {
    for (int i = 0; i < count; ++i, data += element_bytes)
      checked_copy(data, &r.whole(from[i]), element_bytes);
  }

  type as;
  int count;
  std::size_t element_bytes;
  std::size_t bytes;
  std::size_t word_bytes;  // what the CPU moves atomically
};

void load(decoder& d) {
  const bool is_shared = take_shared_space(d);
  const ordering order = ordering::take(d);
  const bool is_strong = d.take("cv") || order.is_strong;
  const bool skips_l1 = d.take("cg");
  d.take("nc");
  d.take_any({"ca", "cs", "lu"});
  const transfer shape = transfer::take(d);
  const slots to = d.destinations(shape.count);
  const location from = location::take(d, is_shared);
  take_cache_hints(d);

  if (is_strong) {
    d.emit([=](frame& r) {
      const atomic_access access(from.aligned_pointer(r, shape.bytes), shape.bytes, order);
      std::uint64_t words[most_access_bytes / 8];
      for (std::size_t at = 0; at < shape.bytes; at += 8)
        words[at / 8] = access.load(at, shape.word_bytes);
      shape.to_registers(reinterpret_cast<const std::byte*>(words), r, to);
      access.finish(0);
    });
    return;
  }
  if (skips_l1) {
    // Older code polls a flag this way. Most such loads stream data, so only a repeat yields.
    d.emit([from, last = d.hidden_register("last .cg load")](frame& r) {
      const std::uint64_t now = r[from.at.base] + from.at.offset;
      if (std::exchange(r[last], now) == now) this_thread::sleep();
    });
  }
  d.emit([=](frame& r) { shape.to_registers(from.aligned_pointer(r, shape.bytes), r, to); });
}

void store(decoder& d) {
  const bool is_shared = take_shared_space(d);
  const ordering order = ordering::take(d);
  d.take_any({"wb", "cg", "cs", "wt"});
  const transfer shape = transfer::take(d);
  const location to = location::take(d, is_shared);
  const slots from = d.sources(shape.count, shape.as);
  take_cache_hints(d);

  if (!order.is_strong) {
    d.emit([=](frame& r) { shape.from_registers(to.aligned_pointer(r, shape.bytes), r, from); });
    return;
  }
  d.emit([=](frame& r) {
    std::uint64_t words[most_access_bytes / 8] = {};
    shape.from_registers(reinterpret_cast<std::byte*>(words), r, from);
    atomic_access access(to.aligned_pointer(r, shape.bytes), shape.bytes, order);
    for (std::size_t at = 0; at < shape.bytes; at += 8)
      access.store(at, shape.word_bytes, words[at / 8]);
    access.finish(words[0]);
  });
}

void convert_address(decoder& d) {
  const bool from_generic = d.take("to");
  const bool is_shared = take_shared_space(d);
  d.require("u64");
  if (!is_shared) {
    d.compute([](wide a) { return a; }, u64);
  } else if (from_generic) {
    d.compute(
        [](wide a) {
          return this_thread::shared_address(
              reinterpret_cast<void*>(static_cast<std::uintptr_t>(a)));
        },
        u64);
  } else {
    d.compute(
        [](wide a) {
          return reinterpret_cast<std::uintptr_t>(
              this_thread::shared_pointer(static_cast<std::uint32_t>(a)));
        },
        u64);
  }
}

void test_space(decoder& d) {
  using enum emulator::address_space;
  static constexpr struct {
    std::string_view name;
    emulator::address_space is;
  } spaces[] = {{"global", global},
                {"local", local},
                {"shared", shared},
                {"shared::cta", shared},
                {"shared::cluster", shared}};
  d.compute(
      [wanted = d.take_row(spaces).is](wide a) {
        return this_thread::space_of(reinterpret_cast<void*>(static_cast<std::uintptr_t>(a))) ==
               wanted;
      },
      u64);
}

/// There is no cache to advise. `discard` leaves its bytes undefined, which allows the old ones.
void advise_cache(decoder& d) {
  take_shared_space(d);
  d.take_any({"L1", "L2"});
  take_cache_hints(d);
  d.memory_operand();
  d.source_or(u32, 0);
}

void create_policy(decoder& d) {
  d.require("b64");
  const bool has_range = d.take_one({"fractional", "cvt", "range"}) == 2;
  d.take_any({"global", "L2"});
  while (d.take_any({"L2::evict_last", "L2::evict_normal", "L2::evict_first",
                     "L2::evict_unchanged"}) >= 0) {
  }
  d.emit([to = d.destination()](frame& r) { r[to] = 0; });
  if (has_range) d.memory_operand();
  while (d.has_operand()) d.source(f32);
}

constexpr instruction memory_table[] = {
    {"ld", load},
    {"ldu", load},
    {"st", store},
    {"cvta", convert_address},
    {"isspacep", test_space},
    {"prefetch", advise_cache},
    {"prefetchu", advise_cache},
    {"applypriority", advise_cache},
    {"discard", advise_cache},
    {"createpolicy", create_policy},
};

}  // namespace

constinit const family memory_instructions{memory_table};

}  // namespace gridstride::detail::ptx
