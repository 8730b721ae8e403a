// The order that `depend` clauses put on the children of one task.
//
// Each address is a first-come, first-served readers-writer lock. A task asks for all of its
// addresses at once when it is made, may run when it has them all, and gives them back when it has
// finished. So the table holds only what unfinished tasks name.
#pragma once

#include <unordered_map>
#include <vector>

#include "common.hpp"

namespace filch::openmp {

struct task;

// The clauses of one task, or of one wait.
class dependent {
 public:
  // From the array that GCC passes. A wait has no `owner`.
  dependent(void** clauses, task* owner);
  dependent(const dependent&) = delete;
  dependent& operator=(const dependent&) = delete;

  [[nodiscard]] bool is_ready() const noexcept { return missing_.load(acquire) == 0; }
  // With `omp_all_memory`, it follows every sibling that has a clause.
  [[nodiscard]] static bool names_all_memory(void** clauses) noexcept;

 private:
  friend class dependence_table;

  // Tasks of one kind may hold an address together, unless it is `exclusive`.
  enum class access : std::uint8_t { exclusive, in, inoutset };

  struct claim {
    const void* address;
    access kind;
    dependent* whole;
    claim* next = nullptr;  // in the queue for the address
  };

  template <class Visit>
  static void for_each_clause(void** clauses, const Visit& visit);

  std::vector<claim> claims_;
  std::atomic<std::size_t> missing_{0};
  task* const owner_;
};

class dependence_table {
 public:
  // True if it has every address at once.
  bool request(dependent& asking);

  struct released {
    std::vector<task*> tasks;
    bool ends_wait = false;  // for a `dependent` with no owner, or for an empty table
  };
  // What has become ready.
  [[nodiscard]] released release(dependent& finished);

  [[nodiscard]] bool empty() const noexcept { return is_empty_.load(acquire); }

 private:
  struct holders {
    [[nodiscard]] bool admit(const dependent::claim& next) noexcept;

    std::size_t count = 0;
    dependent::access kind{};
    dependent::claim* first = nullptr;  // of those that wait
    dependent::claim* last = nullptr;
  };

  word_lock lock_;
  std::unordered_map<const void*, holders> addresses_;
  std::atomic<bool> is_empty_{true};
};

}  // namespace filch::openmp
