// Remembers what dispatch chose for recent shapes, since pricing the candidates takes longer than a
// launch.
#pragma once

#include <gridstride/linalg/detail/candidate.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

namespace gridstride::detail {

struct gemm_decision {
  gemm_choice fastest;
  gemm_choice without_scratch;  // or the fastest again, if every candidate needs some
};

/// A decision is a function of its request, so a miss changes nothing but the host's time.
class choice_cache {
 public:
  template <class Decide>
  gemm_decision find_or(const gemm_request& request, Decide decide) {
    const std::lock_guard lock(mutex_);
    std::vector<entry>& set = sets_[hash(request)];
    for (const entry& known : set) {
      if (known.request == request) return known.decision;
    }
    const gemm_decision decision = decide();
    if (set.size() == ways) set.erase(set.begin());
    set.push_back({request, decision});
    return decision;
  }

 private:
  static constexpr int set_bits = 8;
  static constexpr std::size_t ways = 4;

  struct entry {
    gemm_request request;
    gemm_decision decision;
  };

  static std::size_t hash(const gemm_request& r) {
    std::uint64_t mixed = 0;
    for (const index_t size : {r.batches, r.m, r.n, r.k, index_t{r.device}})
      mixed = (mixed + static_cast<std::uint64_t>(size)) * 0x9e3779b97f4a7c15U;
    return mixed >> (64 - set_bits);
  }

  std::mutex mutex_;
  std::vector<entry> sets_[std::size_t{1} << set_bits];
};

}  // namespace gridstride::detail
