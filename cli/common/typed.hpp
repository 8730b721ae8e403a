// Values as people type them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

/// `text` with no blanks at the ends.
std::string trimmed(std::string_view text);

/// Lower case, no blanks at the ends, and ASCII for the signs that pasted text may hold.
std::string normalized(std::string_view text);

/// The parts of `text` between separators, each normalized.
std::vector<std::string> fields(std::string_view text, char separator);

/// A flag and what was typed after it.
struct typed {
  std::string_view flag;
  std::string_view text;

  /// Throws `usage_error`, naming the flag, the text and the cause.
  [[noreturn]] void refuse(const std::string& cause) const;

  /// The number in `digits`, which are the text or a part of it. `what` names it in a refusal.
  std::uint64_t whole_number(std::string_view digits, const std::string& what, std::uint64_t least,
                             std::uint64_t most) const;

  /// The number in `digits`, which are the text or a part of it.
  double finite_number(std::string_view digits) const;
};

}  // namespace cli
