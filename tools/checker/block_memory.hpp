// The memory that a resident block can reach, and what is wrong with any other.
#pragma once

#include <checker/loaded_files.hpp>
#include <checker/region.hpp>

#include <pthread.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace gridstride::detail::checker {

class block_memory {
 public:
  /// Ends the life of every region that `find` has given. All before `floor` comes before the grid.
  void begin_grid(instant floor, int device);
  void begin_block(std::uintptr_t dynamic_shared, std::size_t bytes);
  /// Fills with poison the `__shared__` variables that the grid has used here.
  void end_block();
  /// Ends the life of the regions of freed memory that `find` has given.
  void forget_freed();
  /// The block can reach the shared memory of `peer` too.
  void add_peer(block_memory& peer) { peers_.push_back(&peer); }
  [[nodiscard]] bool has_peers() const { return !peers_.empty(); }

  struct answer {
    region* found;           // holds the access, or its start if that is in a page of variables
    std::string problem;     // if nothing does
    bool is_remote = false;  // in the shared memory of another block
  };

  answer find(const access& one);

 private:
  using regions = std::multimap<std::uintptr_t, std::shared_ptr<region>>;

  answer find_start(const access& one);
  std::optional<answer> find_shared(const access& one);
  answer find_in_thread_storage(const segment& storage, const access& one);
  answer find_in_loaded_files(const access& one);
  answer use_shared(region& variable);
  answer keep(std::shared_ptr<region> found);

  std::unique_ptr<region> dynamic_shared_;
  regions static_shared_;          // those of `owner_`, which last from one grid to the next
  std::set<region*> used_shared_;  // by this grid
  pthread_t owner_{};
  std::vector<segment> thread_storage_;  // of `owner_`
  std::vector<block_memory*> peers_;
  regions others_;
  instant floor_ = 0;
  int device_ = 0;
};

}  // namespace gridstride::detail::checker
