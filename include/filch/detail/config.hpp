// What differs between compilers and builds.
#pragma once

#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#error "filch needs C++20: compile with -std=c++20"
#endif

#include <cstddef>
#include <version>

#if defined(_LIBCPP_VERSION) && _LIBCPP_VERSION < 200000 && !defined(_LIBCPP_ENABLE_EXPERIMENTAL)
#if !__has_feature(experimental_library)
#error "filch needs std::stop_token: use libc++ 20, or libc++ 18 or 19 with -fexperimental-library"
#endif
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define FILCH_EXCEPTIONS 1
#define FILCH_TRY try
#define FILCH_CATCH_ALL catch (...)
#define FILCH_RETHROW throw
#else
#define FILCH_EXCEPTIONS 0
#define FILCH_TRY if (true)
#define FILCH_CATCH_ALL else
#define FILCH_RETHROW static_cast<void>(0)
#endif

#if defined(__GNUC__) || defined(__clang__)
#define FILCH_INLINE [[gnu::always_inline]] inline
#define FILCH_NOINLINE [[gnu::noinline]]
#define FILCH_COLD [[gnu::noinline, gnu::cold]]
#define FILCH_FLATTEN [[gnu::flatten]]  // inlines all that it calls, except for the two above
#else
#define FILCH_INLINE __forceinline
#define FILCH_NOINLINE __declspec(noinline)
#define FILCH_COLD __declspec(noinline)
#define FILCH_FLATTEN
#endif

// What a shared build exports.
#if defined(__GNUC__) && !defined(_WIN32)
#define FILCH_API __attribute__((visibility("default")))
#else
#define FILCH_API
#endif

// A user's flags can change the layout of libstdc++'s containers and strings, so those never pass
// between a header and compiled code. A struct that holds one has this mark. Under such a flag it
// gets another name, and the linker does not take its inline functions for the library's.
#if defined(__GLIBCXX__) && (defined(_GLIBCXX_DEBUG) || !_GLIBCXX_USE_CXX11_ABI)
#define FILCH_HAS_STD_MEMBERS [[gnu::abi_tag("other_layout")]]
#else
#define FILCH_HAS_STD_MEMBERS
#endif

#if defined(__has_feature)
#define FILCH_HAS_FEATURE(name) __has_feature(name)
#else
#define FILCH_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_THREAD__) || FILCH_HAS_FEATURE(thread_sanitizer)
#define FILCH_THREAD_SANITIZER 1
#else
#define FILCH_THREAD_SANITIZER 0
#endif

#if defined(__SANITIZE_ADDRESS__) || FILCH_HAS_FEATURE(address_sanitizer)
#define FILCH_ADDRESS_SANITIZER 1
#else
#define FILCH_ADDRESS_SANITIZER 0
#endif

namespace filch::detail {

// Data that different threads write sits this far apart: processors fetch lines in pairs.
inline constexpr std::size_t line_pair = 128;

#if FILCH_THREAD_SANITIZER
// ThreadSanitizer sees no ordering inside a library that was built without it, and would report
// races that are not there. Only a sanitized filch defines this name, so the mix fails to link.
FILCH_API extern const char rebuild_filch_with_fsanitize_thread;
[[gnu::used, gnu::retain]] static const char* const thread_sanitizer_check =
    &rebuild_filch_with_fsanitize_thread;
#endif

}  // namespace filch::detail
