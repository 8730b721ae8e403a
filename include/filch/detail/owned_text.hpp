// A copy of some text, for a class that compiled code shares with the user's: see
// FILCH_HAS_STD_MEMBERS.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace filch::detail {

class owned_text {
 public:
  explicit owned_text(std::string_view text) : size_(text.size()) {
    if (size_ == 0) return;
    letters_.reset(new char[size_]);  // NOLINT(modernize-make-unique)
    text.copy(letters_.get(), size_);
  }

  [[nodiscard]] std::string_view view() const noexcept { return {letters_.get(), size_}; }

 private:
  std::size_t size_;
  std::unique_ptr<char[]> letters_;  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace filch::detail
