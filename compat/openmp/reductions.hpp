// Task reductions. The compiler describes them in an array of words, and does the combining. The
// runtime gives each member a block for its private copies, and finds a variable's copy for a task.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

namespace filch::openmp {

// For a construct that all members describe, each in an array of its own.
class reduction_storage {
 public:
  reduction_storage(std::uintptr_t* description, std::size_t members);

  void lend_to(std::uintptr_t* description) const noexcept;

 private:
  struct deleter {
    void operator()(void* blocks) const noexcept { std::free(blocks); }
  };

  std::vector<std::unique_ptr<void, deleter>> arrays_;
  std::size_t members_;
};

// For one that a single thread describes. `GOMP_taskgroup_reduction_unregister` frees the blocks.
void allocate_reductions(std::uintptr_t* description, std::size_t members) noexcept;

}  // namespace filch::openmp
