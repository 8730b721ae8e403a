// Keeps the cause of a failed write to standard output, which a stream forgets.
#pragma once

#include <cerrno>
#include <cstdio>
#include <iostream>
#include <streambuf>
#include <system_error>

namespace cli {

/// While it lives, std::cout writes through it.
class standard_output final : private std::streambuf {
 public:
  standard_output() : previous_{std::cout.rdbuf(this)} {}
  ~standard_output() override { std::cout.rdbuf(previous_); }
  standard_output(const standard_output&) = delete;
  standard_output& operator=(const standard_output&) = delete;

  /// Throws std::system_error if this or any earlier write failed.
  void finish() {
    if (sync() != 0) throw std::system_error{error_, "cannot write to standard output"};
  }

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    const auto length = static_cast<std::size_t>(size);
    return is_sound(std::fwrite(text, 1, length, stdout) == length) ? size : 0;
  }
  int_type overflow(int_type c) override {
    return is_sound(c == EOF || std::fputc(c, stdout) != EOF) ? traits_type::not_eof(c) : EOF;
  }
  int sync() override { return is_sound(std::fflush(stdout) == 0) ? 0 : -1; }

  bool is_sound(bool was_written) {
    if (!was_written && !error_) error_ = {errno, std::generic_category()};
    return !error_;
  }

  std::streambuf* previous_;
  std::error_code error_;
};

}  // namespace cli
