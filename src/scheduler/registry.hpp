// A pool's workers. The lists only grow, and are read with no lock.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "scheduler/worker.hpp"

namespace filch::detail {

class worker_list {
  struct array {
    explicit array(std::size_t capacity) : members(capacity), owned(capacity) {}

    std::vector<worker*> members;
    std::vector<std::unique_ptr<worker>> owned;  // those who joined while it was the newest
    std::unique_ptr<array> outgrown;             // which may still be read
  };

 public:
  // A worker, with all the memory that it takes to add it to a list of `position` others.
  class newcomer {
   public:
    newcomer(std::unique_ptr<worker> member, std::size_t position) : member_(std::move(member)) {
      if (position == 0 || (position >= first_capacity && std::has_single_bit(position))) {
        room_ = std::make_unique<array>(std::max(2 * position, first_capacity));
      }
    }

   private:
    friend class worker_list;
    std::unique_ptr<worker> member_;
    std::unique_ptr<array> room_;
  };

  [[nodiscard]] std::span<worker* const> all() const noexcept {
    const std::size_t size = size_.load(acquire);
    return {members_.load(acquire), size};
  }

  // Callers must take turns.
  void add(newcomer& next) noexcept {
    const auto before = all();
    if (next.room_ != nullptr) {
      std::ranges::copy(before, next.room_->members.begin());
      next.room_->outgrown = std::move(newest_);
      newest_ = std::move(next.room_);
      members_.store(newest_->members.data(), release);  // the copies, to `all`
    }
    newest_->members[before.size()] = next.member_.get();
    newest_->owned[before.size()] = std::move(next.member_);
    size_.store(before.size() + 1, release);  // the member, to `all`
  }

 private:
  static constexpr std::size_t first_capacity = 8;

  atomic<std::size_t> size_{0};
  atomic<worker**> members_{nullptr};
  std::unique_ptr<array> newest_;
};

class registry {
 public:
  [[nodiscard]] std::span<worker* const> threads() const noexcept { return lists_[0].all(); }
  [[nodiscard]] std::span<worker* const> callers() const noexcept { return lists_[1].all(); }

  // Null if this thread has not seen it registered. A key that was found in a set always has been.
  [[nodiscard]] worker* find(std::size_t key) const noexcept {
    const auto all = lists_[key % 2].all();
    return key / 2 < all.size() ? all[key / 2] : nullptr;
  }

  // Null if another thread has added this key first. No memory is taken or freed under the lock:
  // the program's allocator may lend its slot, and finding a thread for that may lead back here.
  worker* add(scheduler& pool, std::size_t key) {
    auto made = std::make_unique<worker>(pool, key);
    worker& added = *made;
    worker_list::newcomer entry(std::move(made), key / 2);
    const std::lock_guard lock(mutex_);
    if (lists_[key % 2].all().size() != key / 2) return nullptr;
    added.id = threads().size() + callers().size();
    lists_[key % 2].add(entry);
    return &added;
  }

 private:
  std::array<worker_list, 2> lists_;
  std::mutex mutex_;
};

}  // namespace filch::detail
