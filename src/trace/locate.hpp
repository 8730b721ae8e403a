// Finding the program's own code on a call stack that is mostly libraries'.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "filch/detail/trace_calls.hpp"
#include "platform/symbols.hpp"

namespace filch::detail::trace {

// Any part may be unknown, and is then empty.
struct location {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
  std::string module;  // and offset, if there is no file

  // What lay between that code and the address.
  bool is_rust = false;
  bool is_standard_algorithm = false;
  bool is_in_core = false;  // filch's compiled code made the call for its own ends
};

class locator {
 public:
  // `code`, which may be null, is tried first.
  [[nodiscard]] location find(const void* code, std::span<const void* const> stack, api through);

  // An address at or just before `code`, whose line is its function's own.
  [[nodiscard]] const void* in_own_file(const void* code);

 private:
  [[nodiscard]] const std::vector<platform::symbol>& symbols_at(const void* code);
  [[nodiscard]] bool is_library_file(std::string_view file);

  std::map<const void*, std::vector<platform::symbol>> known_;
};

}  // namespace filch::detail::trace
