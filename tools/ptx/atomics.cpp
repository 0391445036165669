// Atomic updates and fences.
#include <gridstride/emulator/detail/this_thread.hpp>

#include "access.hpp"
#include "instructions.hpp"
#include "reals.hpp"

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gridstride::detail::ptx {
namespace {

namespace this_thread = emulator::this_thread;

constexpr struct {
  std::string_view name;
  wide (*next)(wide old, wide b);
} integer_updates[] = {
    {"add", [](wide old, wide b) { return old + b; }},
    {"min", smaller},
    {"max", larger},
    {"and", [](wide old, wide b) { return old & b; }},
    {"or", [](wide old, wide b) { return old | b; }},
    {"xor", [](wide old, wide b) { return old ^ b; }},
    {"inc", [](wide old, wide b) { return old >= b ? 0 : old + 1; }},
    {"dec", [](wide old, wide b) { return old == 0 || old > b ? b : old - 1; }},
};

constexpr struct {
  std::string_view name;
  double (*next)(double old, double b);
} real_updates[] = {
    {"add", [](double old, double b) { return old + b; }},
    {"min", [](double old, double b) { return b < old || old != old ? b : old; }},
    {"max", [](double old, double b) { return b > old || old != old ? b : old; }},
};

/// `exch` and `cas`, which alone can have 128 bits.
void define_swap(decoder& d, type as, ordering order, bool is_shared, bool compares) {
  const slot to = d.destination();
  const location cell = location::take(d, is_shared);
  const slot expected = d.source(as);
  const slot desired = compares ? d.source(as) : expected;
  const auto bytes = static_cast<std::size_t>(as.total_bits() / 8);
  d.emit([=](frame& r) {
    atomic_access access(cell.aligned_pointer(r, bytes), bytes, order);
    const register_value key = r.whole(expected);
    const register_value value = r.whole(desired);
    register_value old{.low = 0, .high = bytes == 16 ? access.load(8, 8) : key.high};
    bool swaps = false;
    const auto next = [&](std::uint64_t low) {
      swaps = !compares || (low == (key.low & low_bits(as.total_bits())) && old.high == key.high);
      return swaps ? value.low : low;
    };
    using emulator::observer::operation;
    old.low = access.update(0, bytes == 16 ? 8 : bytes, next,
                            compares ? operation::compare_and_swap : operation::exchange);
    if (swaps && bytes == 16) access.store(8, 8, value.high);
    r.whole(to) = old;
    access.finish(key.low);
  });
}

/// Updates each element of a vector by `next(old, b, pointer)`.
template <class Next>
void update(decoder& d, type as, ordering order, bool is_shared, Next next) {
  const int count = d.take_vector_size();
  const slots to = d.opcode() == "atom" ? d.destinations(count) : slots{};
  const location cells = location::take(d, is_shared);
  const slots operands = d.sources(count, as);
  const auto each = static_cast<std::size_t>(as.total_bits() / 8);
  const std::size_t bytes = each * static_cast<std::size_t>(count);
  if (bytes > most_access_bytes) d.reject("this type");
  d.emit([=](frame& r) {
    std::byte* const pointer = cells.aligned_pointer(r, bytes);
    const std::uint64_t first_operand = r[operands[0]];
    atomic_access access(pointer, bytes, order);
    std::uint64_t old[slots::capacity] = {};
    for (int i = 0; i < count; ++i) {
      old[i] = access.update(each * static_cast<std::size_t>(i), each, [&](std::uint64_t word) {
        return next(word, r[operands[i]], pointer);
      });
    }
    for (int i = 0; i < to.count; ++i) r[to[i]] = old[i];
    access.finish(first_operand);
  });
}

void atomic(decoder& d) {
  const bool is_shared = take_shared_space(d);
  const ordering order = ordering::take(d);
  const int swap_kind = d.take_any({"exch", "cas"});
  const type as = d.take_type(swap_kind >= 0 ? 128 : 64);
  if (as.bits < 16) d.reject("this type");

  if (swap_kind >= 0) {
    define_swap(d, as, order, is_shared, swap_kind == 1);
  } else if (as.is_real()) {
    d.take("noftz");
    update(d, as, order, is_shared,
           [as, next = d.take_row(real_updates).next](std::uint64_t old, std::uint64_t b,
                                                      const void* at) {
             // A GPU flushes `.f32` subnormals in global memory, but not in shared memory.
             const bool flushes =
                 as == f32 && this_thread::space_of(at) != emulator::address_space::shared;
             const real_format format{.as = as, .flushes_subnormals = flushes};
             std::uint64_t word = 0;
             for (int lane = 0; lane < as.lanes; ++lane)
               word |= format.write(next(format.read(old, lane), format.read(b, lane)), lane);
             return word;
           });
  } else {
    if (as.lanes != 1) d.reject("this type");
    update(d, as, order, is_shared,
           [as, next = d.take_row(integer_updates).next](std::uint64_t old, std::uint64_t b,
                                                         const void*) {
             return deposit(next(extract(old, as), extract(b, as)), as);
           });
  }
  take_cache_hints(d);
}

void fence(decoder& d) {
  // All proxies are one here, and see memory alike.
  if (d.take("proxy")) {
    d.take_one({"alias", "async"});
    take_shared_space(d);
    return;
  }
  d.take("mbarrier_init");
  d.emit([reach = ordering::take(d).reach](frame&) { this_thread::fence(reach); });
}

constexpr instruction atomic_table[] = {
    {"atom", atomic}, {"red", atomic}, {"fence", fence}, {"membar", fence}};

}  // namespace

constinit const family atomic_instructions{atomic_table};

}  // namespace gridstride::detail::ptx
