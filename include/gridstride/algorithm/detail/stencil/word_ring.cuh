// Gathers planes of 1- and 2-byte elements into shared memory, a 32-bit word at a time.
#pragma once

#include <gridstride/algorithm/detail/stencil/tabled_ring.cuh>
#include <gridstride/arch/byte_permute.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// cp.async moves no less than an aligned word, so these pass through registers. A thread keeps a
/// column of words. It loads the two aligned words that hold a word's sources, shifts them together
/// and permutes the bytes, which also applies the boundary rule. Only `wrap` can put the sources
/// further apart. Such a word is loose, and each of its cells has a thread.
template <class Problem>
class word_ring : public tabled_ring<Problem> {
  using ring = tabled_ring<Problem>;
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning<Problem>;
  using ring::how_;
  using ring::last_row_;
  using ring::p_;
  using ring::row_;
  using ring::row_step_;
  static constexpr int size = sizeof(T);
  static constexpr int depth = tuning::patch.planes;
  static constexpr int per_word = 4 / size;

  // Bits of a prmt selector. The first takes every byte from the boundary's constant. The second
  // marks a loose word's cell, and lies above the bits that prmt reads.
  static constexpr int takes_fill = 0x4444;
  static constexpr int loose_flag = 0x10000;

 public:
  /// A barrier must follow.
  __device__ __forceinline__ word_ring(const Problem& p, const tiling& how,
                                       const stencil_tile& tile)
      : ring(p, how, tile) {
    const index_t x = tile.x - tiling::left;
    const int cols = tiling::left + tile.cols + tiling::halo_x;
    const int col = share_words(x, cols);
    offset_ = col * size;
    select_bytes(x + col, is_loose() ? 1 : cols - col);

    // Only the last few elements of the input are within two words of its end.
    constexpr int few = 2 * per_word;
    const index_t y = tile.y - tiling::halo_y;
    const index_t z = tile.z - tiling::halo_z;
    if (y < 0 || y + last_row_ + few > p.shape[1]) {
      first_safe_ = static_cast<int>(greater(-z, 0));
      last_safe_ =
          static_cast<int>(lesser(p.shape[0] - (how.plane_size < few ? few : 1) - z, last_safe_));
    }
  }

  /// Loads the step's planes from number `first` on, if they are `wanted`. The first loads are in
  /// flight during `free_slots()`, after which the oldest planes may be overwritten.
  template <class FreeSlots>
  __device__ __forceinline__ void load(int first, bool wanted, FreeSlots free_slots) {
    const int end = wanted ? last_row_ : 0;
    const bool is_safe = first >= first_safe_ && first + depth <= last_safe_;
    const int early_end = is_safe ? end : 0;
    step_planes planes;
    locate(wanted ? first : 0, planes);

    // Without `computed_once`, these rows' numbers would stay in registers for the whole march.
    word_row early[tuning::word_loads];
    GRIDSTRIDE_UNROLL
    for (int n = 0; n < tuning::word_loads; ++n) {
      const int row = arch::computed_once(row_) + n * row_step_;
      early[n] = row < early_end ? start<true>(planes, row) : word_row{};
    }
    free_slots();

    select(first, planes);
    int row = row_;
    GRIDSTRIDE_UNROLL
    for (int n = 0; n < tuning::word_loads; ++n, row += row_step_) {
      if (row >= early_end) break;
      finish(early[n], planes, row);
    }
    GRIDSTRIDE_UNROLL_BY(1)
    for (; row < end; row += row_step_) {
      locate(first, planes);  // again, which leaves their registers to the early loads
      finish(is_safe ? start<true>(planes, row) : start<false>(planes, row), planes, row);
    }
    ring::advance();
  }

 private:
  struct step_planes {
    slots<index_t, depth> sources;
    slots<int, depth> selectors;
  };

  /// The aligned words that hold a thread's word of one row, in each plane of a step.
  struct word_row {
    std::uint32_t low[tuning::patch.planes];
    std::uint32_t high[tuning::patch.planes];
    unsigned start;  // the low bits of its address, less its plane's source
  };

  [[nodiscard]] __device__ bool is_loose() const { return (selector_ & loose_flag) != 0; }

  /// Shares the words among the threads, and returns the first column of this thread's.
  __device__ __forceinline__ int share_words(index_t x, int cols) {
    int first_loose = round_up(cols, per_word);
    int loose = 0;
    if (p_.edges.rule == boundary::rule::wrap) {
      const index_t edge = p_.shape[2] - x;
      if (p_.shape[2] <= tiling::left || (x < 0 && x % per_word != 0)) {
        loose = first_loose;
        first_loose = 0;
      } else if (edge < cols && edge % per_word != 0) {
        first_loose = static_cast<int>(edge) & -per_word;
        loose = per_word;
      }
    }

    const int count = (round_up(cols, per_word) - loose) / per_word + loose;
    const int past = thread_x() % count - first_loose / per_word;
    const int cells = lesser(greater(past, 0), loose);
    selector_ = past >= 0 && past < loose ? loose_flag : 0;
    ring::share_rows(count);
    return first_loose + cells + (past - cells) * per_word;
  }

  /// For a word that starts at `x`, and of which up to `cells` are used.
  __device__ __forceinline__ void select_bytes(index_t x, int cells) {
    slots<index_t, per_word> sources;
    index_t least = p_.shape[2] - 1;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < per_word; ++i) {
      sources[i] = p_.edges.source(x + lesser(i, cells - 1), p_.shape[2]);
      if (sources[i] >= 0) least = lesser(least, sources[i]);
    }
    column_ = p_.in.data() + least;
    GRIDSTRIDE_UNROLL
    for (int byte = 0; byte < 4; ++byte) {
      const index_t source = sources[byte / size];
      const int place = (source < 0 ? 4 : static_cast<int>(source - least) * size) + byte % size;
      selector_ |= place << 4 * byte;
      if (source >= 0) reach_ = greater(reach_, place + 1);
    }
    selector_ = arch::computed_once(selector_);  // or all that it depends on would take registers
  }

  __device__ __forceinline__ void locate(int first, step_planes& planes) const {
    load_vector<depth, arch::space::shared>(planes.sources.items, ring::plane_sources() + first);
  }

  __device__ __forceinline__ void select(int first, step_planes& planes) const {
    GRIDSTRIDE_UNROLL
    for (int d = 0; d < depth; ++d) planes.selectors[d] = selector_;
    if (ring::is_loaded(first) && ring::is_loaded(first + depth - 1)) return;
    GRIDSTRIDE_UNROLL
    for (int d = 0; d < depth; ++d)
      planes.selectors[d] =
          arch::computed_once(selector_ | (ring::is_loaded(first + d) ? 0 : takes_fill));
  }

  /// Unless it `IsSafe`, a load could pass the end of the input. That would be harmless, but
  /// compute-sanitizer would report it.
  template <bool IsSafe>
  [[nodiscard]] __device__ __forceinline__ word_row start(const step_planes& planes,
                                                          int row) const {
    const T* const in_row = arch::computed_once(ring::advanced(column_, ring::row_sources()[row]));
    word_row loads;
    loads.start = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(in_row));
    GRIDSTRIDE_UNROLL
    for (int d = 0; d < depth; ++d) {
      const T* const from = ring::advanced(in_row, planes.sources[d]);
      const std::byte* const aligned = rounded_down<4>(from);
      const int first = misalignment(from, 4);
      const int last = first + reach_;
      if (IsSafe || aligned + 8 <= reinterpret_cast<const std::byte*>(end_of(p_.in))) {
        arch::load_part<4>(&loads.low[d], aligned, first, lesser(last, 4));
        arch::load_part<4>(&loads.high[d], aligned + 4, 0, greater(last - 4, 0));
      } else {
        std::uint64_t both = 0;
        GRIDSTRIDE_UNROLL_BY(1)
        for (int i = first; i < last; ++i) both |= static_cast<std::uint64_t>(aligned[i]) << 8 * i;
        loads.low[d] = static_cast<std::uint32_t>(both);
        loads.high[d] = static_cast<std::uint32_t>(both >> 32);
      }
    }
    return loads;
  }

  __device__ __forceinline__ void finish(const word_row& loads, const step_planes& planes,
                                         int row) const {
    const auto fill = from_bytes<arch::word<sizeof(T)>>(&p_.edges.fill);
    const std::uint32_t fills = fill * (size == 1 ? 0x01010101U : 0x00010001U);
    slots<std::uint32_t, depth> words;
    GRIDSTRIDE_UNROLL
    for (int d = 0; d < depth; ++d) {
      const std::uint32_t sources = arch::extract_word(
          loads.low[d], loads.high[d], loads.start + static_cast<unsigned>(planes.sources[d]));
      words[d] = arch::permute_bytes(sources, fills, planes.selectors[d]);
    }

    std::byte* const cells = arch::computed_once_in_shared(
        dynamic_shared<std::byte>() + (ring::load_at_ + offset_ + row * how_.row_bytes));
    const auto store = [&]<std::size_t Bytes>() {
      GRIDSTRIDE_UNROLL
      for (int d = 0; d < depth; ++d)
        arch::store<arch::space::shared, Bytes>(cells + d * how_.plane_bytes, &words[d]);
    };
    if (is_loose()) store.template operator()<sizeof(T)>();
    else store.template operator()<4>();
  }

  // This thread's word.
  const T* column_ = nullptr;  // the least of its sources, in the input's first row
  int selector_ = 0;           // of its bytes, from four there and then four of the constant
  int reach_ = 0;              // how many of the former it spans
  int offset_;                 // in a row in shared memory

  // The planes that are sure to be far from the end of the input.
  int first_safe_ = 0;
  int last_safe_ = max_integer<int>;
};

}  // namespace gridstride::detail
