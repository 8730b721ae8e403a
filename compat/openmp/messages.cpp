// The runtime's messages, and those of the `error` directive.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "common.hpp"

namespace filch::openmp {

void warn(std::string_view message) noexcept {
  std::string shown(message);
  std::ranges::replace_if(
      shown, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  std::fprintf(stderr, "filch: %s\n", shown.c_str());
}

void stop(std::string_view message) noexcept {
  warn(message);
  std::exit(EXIT_FAILURE);
}

namespace {

// A length of SIZE_MAX marks a C string.
std::string error_directive(const char* text, std::size_t length) {
  std::string message = "error directive encountered";
  if (text == nullptr) return message;
  return message + ": " + (length == SIZE_MAX ? std::string(text) : std::string(text, length));
}

}  // namespace

FILCH_ENTRY void GOMP_warning(const char* text, std::size_t length) noexcept {
  warn(error_directive(text, length));
}

FILCH_ENTRY void GOMP_error(const char* text, std::size_t length) noexcept {
  stop("fatal error: " + error_directive(text, length));
}

}  // namespace filch::openmp
