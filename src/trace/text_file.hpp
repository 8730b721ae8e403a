// Buffered output of text and numbers. A trace has millions of each.
#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <string_view>
#include <vector>

#include "filch/detail/seam.hpp"

namespace filch::detail::trace {

// Written with three decimals.
struct in_microseconds {
  nanoseconds time;
};

// Errors are left in the stream.
class text_file {
 public:
  explicit text_file(std::FILE* file) : file_(file) {}
  ~text_file() { flush(); }
  text_file(const text_file&) = delete;
  text_file& operator=(const text_file&) = delete;

  FILCH_INLINE void put(const auto&... parts) noexcept { (put_one(parts), ...); }

 private:
  static constexpr std::size_t capacity = 32'768;
  static constexpr std::size_t longest_number = 20;

  FILCH_INLINE void put_one(std::string_view text) noexcept {
    if (text.size() > capacity - size_) return flush(), write(text);
    size_ += text.copy(buffer_.data() + size_, text.size());
  }

  FILCH_NOINLINE void put_one(std::integral auto number) noexcept {
    if (longest_number > capacity - size_) flush();
    char* const first = buffer_.data() + size_;
    size_ +=
        static_cast<std::size_t>(std::to_chars(first, first + longest_number, number).ptr - first);
  }

  void put_one(in_microseconds value) noexcept {
    put_one(value.time / 1000);
    put_one(1000 + value.time % 1000);
    buffer_[size_ - 4] = '.';
  }

  void write(std::string_view text) noexcept {
    if (std::ferror(file_) == 0) std::fwrite(text.data(), 1, text.size(), file_);
  }

  void flush() noexcept {
    write({buffer_.data(), size_});
    size_ = 0;
  }

  std::FILE* const file_;
  std::vector<char> buffer_ = std::vector<char>(capacity);
  std::size_t size_ = 0;
};

}  // namespace filch::detail::trace
