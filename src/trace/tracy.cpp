// Tracy changes its interface between versions, and does not always install the header that has its
// version number. So the templates here ask the compiler what the interface is.
#include "trace/tracy.hpp"

#if defined(TRACY_ENABLE)
#include <tracy/TracyC.h>

#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <tracy/Tracy.hpp>
#include <utility>

#include "platform/static_mutex.hpp"

namespace filch::detail::trace::to_tracy {
namespace {

// Tracy gives a name and its source location a 16-bit length between them.
std::string_view shortened(std::string_view text) noexcept { return text.substr(0, 4'096); }

// From version 0.11 on, a colour follows the other arguments.
template <class... Arguments>
std::uint64_t make_location(Arguments... arguments) noexcept {
  if constexpr (requires { ___tracy_alloc_srcloc_name(arguments..., 0); }) {
    return ___tracy_alloc_srcloc_name(arguments..., 0);
  } else {
    return ___tracy_alloc_srcloc_name(arguments...);
  }
}

// A filch::zone has one word for Tracy's context. With TRACY_ON_DEMAND, from version 0.14 on, the
// context is larger. The word then points to a copy, or is 0 if no viewer is connected.
template <class Context>
std::uint64_t keep_zone(Context context) noexcept {
  if constexpr (sizeof(Context) == sizeof(std::uint64_t)) {
    return std::bit_cast<std::uint64_t>(context);
  } else {
    if (context.active == 0) return 0;
    const Context* const copy = new (std::nothrow) Context(context);
    if (copy == nullptr) ___tracy_emit_zone_end(context);
    return std::bit_cast<std::uintptr_t>(copy);
  }
}

template <class Context>
Context take_zone(std::uint64_t word) noexcept {
  if constexpr (sizeof(Context) == sizeof(std::uint64_t)) {
    return std::bit_cast<Context>(word);
  } else {
    const std::unique_ptr<Context> copy(std::bit_cast<Context*>(static_cast<std::uintptr_t>(word)));
    return copy ? *copy : Context{};
  }
}

// Version 0.10 has locks only in its C++ interface.
tracy::LockableCtx& context_of(void* lock) noexcept {
  return *static_cast<tracy::LockableCtx*>(lock);
}

// Version 0.15 renamed the call.
template <class Context>
void note_release(Context& lock) noexcept {
  if constexpr (requires { lock.BeforeUnlock(); }) {
    lock.BeforeUnlock();
  } else {
    lock.AfterUnlock();
  }
}

// Tracy reads a lock's location whenever a viewer asks, so each is kept for good.
const tracy::SourceLocationData& kept_location(source_line where) {
  using table = std::map<std::pair<std::uint32_t, std::string>, tracy::SourceLocationData>;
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
      make_location(where.line, file.data(), file.size(), function.data(), function.size(),
                    name.data(), name.size());
  return keep_zone(___tracy_emit_zone_begin_alloc(location, 1));
}

void end_zone(std::uint64_t zone) noexcept {
  ___tracy_emit_zone_end(take_zone<___tracy_c_zone_context>(zone));
}

void* make_lock(std::string_view name, source_line where) {
  auto* const lock = new tracy::LockableCtx(&kept_location(where));
  name = shortened(name);
  if (!name.empty()) lock->CustomName(name.data(), name.size());
  return lock;
}

void destroy_lock(void* lock) noexcept { delete &context_of(lock); }
bool before_lock(void* lock) noexcept { return context_of(lock).BeforeLock(); }
void after_lock(void* lock) noexcept { context_of(lock).AfterLock(); }
void after_try_lock(void* lock) noexcept { context_of(lock).AfterTryLock(true); }
void before_unlock(void* lock) noexcept { note_release(context_of(lock)); }

}  // namespace filch::detail::trace::to_tracy
#endif
