#include "reductions.hpp"

#include <cstring>
#include <span>

#include "region.hpp"
#include "tasks.hpp"

namespace filch::openmp {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): the compiler's array holds addresses as words

// A view of one such array. It may lead to another, for variables with another allocator.
class reduction_set {
 public:
  struct variable {
    std::uintptr_t original, offset, unused;
  };

  explicit reduction_set(std::uintptr_t* words) noexcept : words_(words) {}

  explicit operator bool() const noexcept { return words_ != nullptr; }
  [[nodiscard]] reduction_set next() const noexcept {
    return reduction_set(reinterpret_cast<std::uintptr_t*>(words_[4]));
  }
  [[nodiscard]] std::span<const variable> variables() const noexcept {
    return {reinterpret_cast<const variable*>(words_ + 7), words_[0]};
  }
  [[nodiscard]] std::size_t block_size() const noexcept { return words_[1]; }
  [[nodiscard]] std::uintptr_t blocks() const noexcept { return words_[2]; }
  [[nodiscard]] bool is_in_blocks(std::uintptr_t address) const noexcept {
    return address >= blocks() && address < words_[6];
  }

  // Until `use`, the word for the blocks holds their alignment.
  [[nodiscard]] void* allocate(std::size_t members) const noexcept {
    const std::size_t alignment = std::max<std::size_t>(words_[2], line_pair);
    const std::size_t bytes = round_up(block_size() * members + 1, alignment);
    void* const memory = std::aligned_alloc(alignment, bytes);
    if (memory == nullptr) stop("out of memory for an OpenMP task reduction");
    return std::memset(memory, 0, bytes);
  }
  void use(void* memory, std::size_t members) const noexcept {
    words_[2] = reinterpret_cast<std::uintptr_t>(memory);
    words_[6] = words_[2] + block_size() * members;
  }
  void free() const noexcept { std::free(reinterpret_cast<void*>(blocks())); }

 private:
  std::uintptr_t* words_;
};

struct copy {
  void* own;
  void* original;
};

// `address` is that of the variable, or of some member's copy.
copy find_copy(const member& me, std::uintptr_t address) noexcept {
  for (const taskgroup* group = me.current->group; group != nullptr; group = group->outer) {
    for (reduction_set set(group->reductions); set; set = set.next()) {
      const bool is_copy = set.is_in_blocks(address);
      const std::uintptr_t offset = is_copy ? (address - set.blocks()) % set.block_size() : 0;
      for (const auto& each : set.variables()) {
        if (is_copy ? each.offset != offset : each.original != address) continue;
        return {reinterpret_cast<void*>(set.blocks() + me.index * set.block_size() + each.offset),
                reinterpret_cast<void*>(each.original)};
      }
    }
  }
  stop("an OpenMP in_reduction clause names a variable that no enclosing construct reduces");
}

// NOLINTEND(performance-no-int-to-ptr)

}  // namespace

reduction_storage::reduction_storage(std::uintptr_t* description, std::size_t members)
    : members_(members) {
  for (reduction_set set(description); set; set = set.next()) {
    arrays_.emplace_back(set.allocate(members));
  }
}

void reduction_storage::lend_to(std::uintptr_t* description) const noexcept {
  reduction_set set(description);
  for (const auto& each : arrays_) std::exchange(set, set.next()).use(each.get(), members_);
}

void allocate_reductions(std::uintptr_t* description, std::size_t members) noexcept {
  for (reduction_set set(description); set; set = set.next()) {
    set.use(set.allocate(members), members);
  }
}

FILCH_ENTRY void GOMP_taskgroup_reduction_register(std::uintptr_t* description) noexcept {
  const member& me = self();
  allocate_reductions(me.current->group->reductions = description, me.home.plan.size);
}

FILCH_ENTRY void GOMP_taskgroup_reduction_unregister(std::uintptr_t* description) noexcept {
  for (reduction_set set(description); set; set = set.next()) set.free();
}

FILCH_ENTRY void GOMP_workshare_task_reduction_unregister(bool was_cancelled) noexcept {
  member& me = self();
  end_taskgroup(me);
  if (!was_cancelled) meet(me, FILCH_CALLER());
}

// For the first `originals` of them, the variable's own address goes `count` places further on.
FILCH_ENTRY void GOMP_task_reduction_remap(std::size_t count, std::size_t originals,
                                           void** addresses) noexcept {
  for (std::size_t i = 0; i < count; ++i) {
    const copy found = find_copy(self(), reinterpret_cast<std::uintptr_t>(addresses[i]));
    addresses[i] = found.own;
    if (i < originals) addresses[count + i] = found.original;
  }
}

}  // namespace filch::openmp
