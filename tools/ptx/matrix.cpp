// The tensor cores' warp-wide instructions. In all their fragments, a quad of four adjacent lanes
// holds one row (of B, one column), and each further register holds another tile of 8 rows.
#include <gridstride/emulator/detail/this_thread.hpp>

#include "access.hpp"
#include "instructions.hpp"
#include "reals.hpp"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gridstride::detail::ptx {
namespace {

namespace this_thread = emulator::this_thread;
using emulator::lane_values;

const lane_values& gather(const char* operation, const frame& r, std::uint64_t value) {
  const lane_values& values = this_thread::warp_gather(operation, ~0U, value, r.where);
  if (values.lanes != ~0U) this_thread::fail("a matrix instruction needs all 32 lanes of a warp");
  return values;
}

void require_whole_warp(decoder& d) {
  d.require("sync");
  d.require("aligned");
}

/// Moves 8 x 8 tiles of 16-bit elements. Lane `8 * i + row` gives the address of a row of tile `i`.
template <bool Loads>
void move_tiles(decoder& d) {
  require_whole_warp(d);
  d.require("m8n8");
  d.require("b16");
  const int tiles = 1 << d.take_one({"x1", "x2", "x4"});
  const bool transposes = d.take("trans");
  const bool is_shared = take_shared_space(d);
  slots fragment = Loads ? d.destinations(tiles) : slots{};
  const location rows = location::take(d, is_shared);
  if (!Loads) fragment = d.sources(tiles, u32);

  d.emit([=](frame& r) {
    constexpr const char* name = Loads ? "ldmatrix" : "stmatrix";
    const int me = this_thread::lane();
    const std::byte* const mine = me < 8 * tiles ? rows.aligned_pointer(r, 16) : nullptr;
    const lane_values& starts = gather(name, r, reinterpret_cast<std::uintptr_t>(mine));
    for (int tile = 0; tile < tiles; ++tile) {
      auto* const halves = reinterpret_cast<std::uint16_t*>(&r[fragment[tile]]);
      for (int half = 0; half < 2; ++half) {
        const int along = me % 4 * 2 + half;
        const int row = transposes ? along : me / 4;
        const int column = transposes ? me / 4 : along;
        auto* const element =
            reinterpret_cast<std::uint16_t*>(starts.of_lane[8 * tile + row]) + column;
        if (Loads) checked_copy(halves + half, element, 2);
        else checked_copy(element, halves + half, 2);
      }
    }
    gather(name, r, 0);  // no lane goes on before all have had their turn at memory
  });
}

void transpose_tile(decoder& d) {
  require_whole_warp(d);
  for (const char* modifier : {"m8n8", "trans", "b16"}) d.require(modifier);
  const slot to = d.destination();
  d.emit([to, from = d.source(u32)](frame& r) {
    constexpr type element = u32.resized(16);
    const int me = this_thread::lane();
    const int column = me / 4;
    const lane_values& tile = gather("movmatrix", r, r[from]);
    r[to] = 0;
    for (int half = 0; half < 2; ++half) {
      const int row = me % 4 * 2 + half;
      r[to] |=
          deposit(extract(tile.of_lane[4 * row + column / 2], element, column % 2), element, half);
    }
  });
}

/// A or B: `rows` rows along K, which the warp holds between its lanes.
struct factor {
  /// A row that the calling lane needs, as the registers that hold it, in the order of K.
  using row_words = std::uint64_t[16];

  static factor take(decoder& d, type as, int rows, int depth) {
    const int per_register = as.bits == 64 ? 1 : 32 / as.bits;
    const int registers = rows * depth / (warpSize * per_register);
    if (registers == 0 || registers > rows / 8 * 4 || depth % (4 * per_register) != 0)
      d.reject("this shape");
    return {as, d.sources(registers, as.bits == 64 ? as : u32), per_register, rows / 8};
  }

  /// Collects two rows from the other lanes.
  void gather_rows(const frame& r, const int (&wanted)[2], row_words (&rows)[2]) const {
    // Two 32-bit registers go in each exchange.
    const int at_once = as.bits == 64 || registers.count == 1 ? 1 : 2;
    for (int first = 0; first < registers.count; first += at_once) {
      std::uint64_t mine = r[registers[first]];
      if (at_once == 2) mine = r[registers[first + 1]] << 32 | r.word(registers[first]);
      const lane_values& all = gather("mma.sync", r, mine);
      for (int index = first; index < first + at_once; ++index) {
        for (int i = 0; i < 2; ++i) {
          if (wanted[i] / 8 != index % row_tiles) continue;
          for (int lane = 0; lane < 4; ++lane)
            rows[i][index / row_tiles * 4 + lane] =
                all.of_lane[wanted[i] % 8 * 4 + lane] >> (32 * (index - first));
        }
      }
    }
  }

  double real(const row_words& row, int k) const {
    return decode(row[k / per_register], as, k % per_register);
  }
  wide integer(const row_words& row, int k) const {
    return extract(row[k / per_register], as, k % per_register);
  }

  type as;
  slots registers;
  int per_register;
  int row_tiles;
};

/// C or D. A lane holds two adjacent elements in each tile of 8 rows.
struct accumulator {
  static int per_register(type as) { return as.bits == 16 ? 2 : 1; }

  double real(const frame& r, int i) const {
    return decode(r[registers[i / per_register(as)]], as, i % per_register(as));
  }

  type as;
  slots registers;
};

/// D = A * B + C. Products of reals are summed in `double` and rounded once.
void multiply_accumulate(decoder& d) {
  static constexpr struct {
    std::string_view name;
    int rows;
    int depth;
  } shapes[] = {{"m8n8k4", 8, 4},       {"m8n8k16", 8, 16},    {"m8n8k32", 8, 32},
                {"m8n8k128", 8, 128},   {"m16n8k4", 16, 4},    {"m16n8k8", 16, 8},
                {"m16n8k16", 16, 16},   {"m16n8k32", 16, 32},  {"m16n8k64", 16, 64},
                {"m16n8k128", 16, 128}, {"m16n8k256", 16, 256}};
  require_whole_warp(d);
  d.require("row");
  d.require("col");
  const auto& shape = d.take_row(shapes);
  const int depth = shape.depth;
  const int elements = shape.rows / 4;
  const type types[] = {d.take_type(), d.take_type(), d.take_type(), d.take_type()};
  for (const type as : types)
    if (as.lanes != 1 || as.is_real() != types[0].is_real()) d.reject("these types");
  const bool saturates = !types[0].is_real() && d.take("satfinite");
  const bool uses_xor = types[1].bits == 1 && d.take("popc") && d.take_one({"and", "xor"}) == 1;
  if (types[0] == f64) d.take("rn");

  const accumulator result{types[0],
                           d.destinations(elements / accumulator::per_register(types[0]))};
  const factor a = factor::take(d, types[1], shape.rows, depth);
  const factor b = factor::take(d, types[2], 8, depth);
  const accumulator c{types[3],
                      d.sources(elements / accumulator::per_register(types[3]), types[3])};

  d.emit([=](frame& r) {
    const int me = this_thread::lane();
    factor::row_words rows[2];
    factor::row_words columns[2];
    a.gather_rows(r, {me / 4, me / 4 + 8}, rows);
    b.gather_rows(r, {me % 4 * 2, me % 4 * 2 + 1}, columns);

    const auto real_element = [&](int i) {
      double sum = c.real(r, i);
      for (int k = 0; k < depth; ++k) {
        const double x = a.real(rows[i / 2], k);
        const double y = b.real(columns[i % 2], k);
        sum = a.as == f64 ? std::fma(x, y, sum) : x * y + sum;
      }
      return encode(sum, result.as);
    };
    const auto integer_element = [&](int i) {
      wide sum = r.integer(c.registers[i], s32);
      for (int k = 0; k < depth; ++k) {
        const wide x = a.integer(rows[i / 2], k);
        const wide y = b.integer(columns[i % 2], k);
        sum += uses_xor ? x ^ y : x * y;
      }
      return deposit(saturates ? saturate(sum, s32) : sum, s32);
    };

    const int packed = accumulator::per_register(result.as);
    std::uint64_t words[4] = {};
    for (int i = 0; i < elements; ++i)
      words[i / packed] |= (result.as.is_real() ? real_element(i) : integer_element(i))
                           << (i % packed * 16);
    for (int i = 0; i < result.registers.count; ++i) r[result.registers[i]] = words[i];
  });
}

constexpr instruction matrix_table[] = {
    {"ldmatrix", move_tiles<true>},
    {"stmatrix", move_tiles<false>},
    {"movmatrix", transpose_tile},
    {"mma", multiply_accumulate},
};

}  // namespace

constinit const family matrix_instructions{matrix_table};

}  // namespace gridstride::detail::ptx
