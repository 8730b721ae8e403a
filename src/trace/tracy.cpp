#include "trace/tracy.hpp"

#include <tracy/TracyC.h>

#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "platform/static_mutex.hpp"

namespace filch::detail::trace::to_tracy {
namespace {

// Tracy gives a name and its source location a 16-bit length between them.
std::string_view shortened(std::string_view text) noexcept { return text.substr(0, 4'096); }

TracyCLockCtx context_of(void* lock) noexcept { return static_cast<TracyCLockCtx>(lock); }

// Tracy reads a lock's location whenever a viewer asks, so each is kept for good.
const ___tracy_source_location_data& kept_location(source_line where) {
  using table = std::map<std::pair<std::uint32_t, std::string>, ___tracy_source_location_data>;
  static constinit platform::static_mutex mutex;
  static constinit table* locations = nullptr;

  const std::lock_guard lock(mutex);
  if (locations == nullptr) locations = new table;
  const auto [kept, is_new] = locations->try_emplace({where.line, where.file});
  if (is_new) kept->second = {nullptr, "filch::mutex", kept->first.second.c_str(), where.line, 0};
  return kept->second;
}

}  // namespace

void name_this_thread(const std::string& name) noexcept { ___tracy_set_thread_name(name.c_str()); }

std::uint64_t begin_zone(std::string_view name, source_line where) noexcept {
  constexpr std::string_view function = "filch::zone";
  const std::string_view file = shortened(where.file);
  name = shortened(name);
  const std::uint64_t location =
      ___tracy_alloc_srcloc_name(where.line, file.data(), file.size(), function.data(),
                                 function.size(), name.data(), name.size(), 0);
  return std::bit_cast<std::uint64_t>(___tracy_emit_zone_begin_alloc(location, 1));
}

void end_zone(std::uint64_t zone) noexcept {
  ___tracy_emit_zone_end(std::bit_cast<___tracy_c_zone_context>(zone));
}

void* make_lock(std::string_view name, source_line where) {
  const TracyCLockCtx lock = ___tracy_announce_lockable_ctx(&kept_location(where));
  name = shortened(name);
  if (!name.empty()) ___tracy_custom_name_lockable_ctx(lock, name.data(), name.size());
  return lock;
}

void destroy_lock(void* lock) noexcept { ___tracy_terminate_lockable_ctx(context_of(lock)); }

bool before_lock(void* lock) noexcept {
  return ___tracy_before_lock_lockable_ctx(context_of(lock)) != 0;
}

void after_lock(void* lock) noexcept { ___tracy_after_lock_lockable_ctx(context_of(lock)); }

void after_try_lock(void* lock) noexcept {
  ___tracy_after_try_lock_lockable_ctx(context_of(lock), 1);
}

void before_unlock(void* lock) noexcept { ___tracy_after_unlock_lockable_ctx(context_of(lock)); }

}  // namespace filch::detail::trace::to_tracy
