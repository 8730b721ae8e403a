// What the program and its loaded libraries contain. Linux only.
#pragma once

#include <cstddef>
#include <vector>

namespace filch::detail::platform {

// ---- Other copies of filch.

// The scheduler defines both. An ELF note points to the second, so that it can be found in a module
// that exports no names.
struct copy;
[[gnu::visibility("hidden")]] extern constinit const copy this_copy asm("filch_this_copy");

// The first copy that `accepts`, in the order of loading, or null.
[[nodiscard]] const copy* find_copy(bool (*accepts)(const copy&) noexcept) noexcept;

// Keeps the module of this address loaded until it is released. Null if it is the program.
[[nodiscard]] void* hold_module(const void* address) noexcept;
void release_module(void* held) noexcept;

// ---- What else they bring.

// The bytes that each thread needs for all their `thread_local` variables.
[[nodiscard]] std::size_t thread_local_bytes() noexcept;

// The CPUs of every place that a loaded libgomp binds its threads to.
[[nodiscard]] std::vector<std::size_t> libgomp_places();

}  // namespace filch::detail::platform
