// Unordered accesses that may yet prove harmless. Each is judged at the next switch of threads.
#pragma once

#include <checker/region.hpp>

#include <array>
#include <optional>
#include <vector>

namespace gridstride::detail::checker {

/// A compare-and-swap loop starts from a plain load of its word, and the swap corrects a stale
/// value. That load is a *first guess*, and races with no atomic. The loop is often skipped, so a
/// line that has made one guess is taken always to make them.
void note_first_guess(std::uint16_t site);
bool is_first_guess(std::uint16_t site);

class open_verdicts {
 public:
  /// `earlier` is a write.
  struct race {
    const region* memory;
    std::uintptr_t word;
    stamp earlier;
    stamp later;
    bool later_writes;
  };

  /// Goes before the later access. A store is harmless if it leaves the word as it was, and a load
  /// if it is a first guess.
  void add(const race& found);
  [[nodiscard]] bool empty() const { return open_.empty(); }
  /// The first that is not harmless.
  std::optional<race> settle();

 private:
  using value = std::array<unsigned char, word_bytes>;

  struct verdict {
    race found;
    value before;
  };

  static value shared_bytes_of(const race& found);

  std::vector<verdict> open_;
};

}  // namespace gridstride::detail::checker
