// The values of a reduction and the totals of a fold, whose type only the callbacks know.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "c/boundary.hpp"

namespace filch::c {

struct reduction {
  filch_reducer reducer;
  void* context;
};

template <std::size_t capacity>
class inline_bytes {
 public:
  explicit inline_bytes(std::size_t /*size*/) noexcept {}
  [[nodiscard]] std::byte* data() noexcept { return bytes_.data(); }

 private:
  alignas(std::min(capacity, alignof(std::max_align_t))) std::array<std::byte, capacity> bytes_{};
};

using heap_bytes = std::vector<std::byte>;

// Room for one value. Once it has adopted that, it is true and will destroy it.
template <class Storage>
class partial {
 public:
  explicit partial(std::size_t size = 0) : storage_(size) {}
  partial(partial&& other) noexcept
      : storage_(std::move(other.storage_)), job_(std::exchange(other.job_, nullptr)) {}
  partial& operator=(partial&& other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(job_, other.job_);
    return *this;
  }
  ~partial() {
    if (job_ != nullptr) notify(job_->reducer.destroy, job_->context, data());
  }

  void adopt(const reduction& job) noexcept { job_ = &job; }
  explicit operator bool() const noexcept { return job_ != nullptr; }
  [[nodiscard]] void* data() noexcept { return storage_.data(); }

 private:
  Storage storage_;
  const reduction* job_ = nullptr;
};

// The same for a number or the like, which needs no destroying and so can travel in registers. It
// is moved at its own width: a wider load would stall behind the callback's store.
template <class Word>
class plain_partial {
 public:
  explicit plain_partial(std::size_t /*size*/ = 0) noexcept {}

  void adopt(const reduction& /*job*/) noexcept { is_made_ = true; }
  explicit operator bool() const noexcept { return is_made_; }
  [[nodiscard]] void* data() noexcept { return &word_; }

 private:
  Word word_ = 0;
  alignas(8) bool is_made_ = false;
};

struct folding {
  filch_folder folder;
  void* context;
};

// With an `owner`, it destroys the total.
class running_total {
 public:
  running_total(void* total, const folding* owner) noexcept : total_(total), owner_(owner) {}
  ~running_total() {
    if (owner_ != nullptr) notify(owner_->folder.destroy, owner_->context, total_);
  }
  running_total(const running_total&) = delete;
  running_total& operator=(const running_total&) = delete;

  [[nodiscard]] void* get() const noexcept { return total_; }

 private:
  void* total_;
  const folding* owner_;
};

}  // namespace filch::c
