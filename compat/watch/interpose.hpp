// Standing in for a function of the C library.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <string_view>

#include "trace/watch.hpp"

#if defined(__GLIBC__)
#define FILCH_GLIBC_MINOR __GLIBC_MINOR__
#else
#define FILCH_GLIBC_MINOR 0
#endif

#define FILCH_STAND_IN extern "C" __attribute__((visibility("default")))

// The function that a program would have called without this library.
#define FILCH_NEXT(name)                \
  (reinterpret_cast<decltype(&::name)>( \
      filch::watch::next_function<filch::watch::hash_of(#name)>(#name)))

namespace filch::watch {

using detail::trace::watcher;

// The recorder that gets the locks, or null.
extern constinit std::atomic<const watcher*> lock_watcher;

void follow_this_thread() noexcept;

constexpr std::uint64_t hash_of(std::string_view name) noexcept {
  std::uint64_t hash = 0;
  for (const char each : name) hash = hash * 131 + static_cast<unsigned char>(each);
  return hash;
}

// Each name has one instance, and so is looked up once. That takes the loader's lock, so each file
// looks its names up as the library starts.
// Relaxed: every thread finds the same address, of code that was loaded before any of them began.
template <std::uint64_t name_hash>
void* next_function(const char* name) noexcept {
  static constinit std::atomic<void*> found{nullptr};
  void* function = found.load(std::memory_order_relaxed);
  if (function != nullptr) return function;
#if FILCH_GLIBC_MINOR != 0 && FILCH_GLIBC_MINOR < 36
  // There `dlsym` gives the oldest version, and that of condition variables has another layout.
  function = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
  if (function == nullptr) function = dlsym(RTLD_NEXT, name);
  found.store(function, std::memory_order_relaxed);
  return function;
}

// Its arguments do the work.
inline void look_up(auto...) noexcept {}

}  // namespace filch::watch
