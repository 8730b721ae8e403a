// Naming a stretch of code in profiles.
#pragma once

#include <cstdint>
#include <string_view>

#include "filch/detail/config.hpp"
#include "filch/detail/source_line.hpp"

namespace filch {

/// Marks the time until its destruction, in a recording and in Tracy. The name is copied; without
/// one, the zone is known by its source line.
class FILCH_API zone {
 public:
  [[nodiscard]] explicit zone(std::string_view name = {},
                              detail::source_line where = detail::source_line::here()) noexcept;
  ~zone();

  zone(const zone&) = delete;
  zone& operator=(const zone&) = delete;

 private:
  std::uint64_t in_tracy_;
};

}  // namespace filch
