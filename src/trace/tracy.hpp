// What goes to the Tracy profiler in a build with FILCH_TRACY. These do nothing in any other build,
// or if Tracy itself is switched off, as Tracy's own macros do.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "filch/detail/source_line.hpp"

namespace filch::detail::trace::to_tracy {

#if defined(FILCH_TRACY) && defined(TRACY_ENABLE)

inline constexpr bool is_built_in = true;

void name_this_thread(const std::string& name) noexcept;

[[nodiscard]] std::uint64_t begin_zone(std::string_view name, source_line where) noexcept;
void end_zone(std::uint64_t zone) noexcept;

[[nodiscard]] void* make_lock(std::string_view name, source_line where);
void destroy_lock(void* lock) noexcept;
// Whether `after_lock` must follow.
[[nodiscard]] bool before_lock(void* lock) noexcept;
void after_lock(void* lock) noexcept;
void after_try_lock(void* lock) noexcept;
void before_unlock(void* lock) noexcept;

#else

inline constexpr bool is_built_in = false;

inline void name_this_thread(const std::string&) noexcept {}

inline std::uint64_t begin_zone(std::string_view, source_line) noexcept { return 0; }
inline void end_zone(std::uint64_t) noexcept {}

inline void* make_lock(std::string_view, source_line) { return nullptr; }
inline void destroy_lock(void*) noexcept {}
inline bool before_lock(void*) noexcept { return false; }
inline void after_lock(void*) noexcept {}
inline void after_try_lock(void*) noexcept {}
inline void before_unlock(void*) noexcept {}

#endif

}  // namespace filch::detail::trace::to_tracy
