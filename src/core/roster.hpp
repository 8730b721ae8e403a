// A list of workers that only grows, and is read with no lock.
#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <span>
#include <vector>

#include "core/worker.hpp"

namespace filch::detail {

class roster {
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
    friend class roster;
    std::unique_ptr<worker> member_;
    std::unique_ptr<array> room_;
  };

  // seq_cst, so that whoever misses a new worker also precedes its first announcement.
  [[nodiscard]] std::span<worker* const> all() const noexcept {
    const std::size_t size = size_.load(seq_cst);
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

}  // namespace filch::detail
