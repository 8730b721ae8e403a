#include "common/fail.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

#include "filch/detail/thread_cancellation.hpp"
#include "filch/errors.hpp"
#include "filch/promise.hpp"

namespace filch {

const char* cancelled::what() const noexcept { return "filch: the work was cancelled"; }

namespace detail {

#if FILCH_THREAD_SANITIZER
const char rebuild_filch_with_fsanitize_thread = 0;
#endif

namespace {

template <class Error>
[[noreturn]] void raise(const Error& error) {
#if FILCH_EXCEPTIONS
  throw error;
#else
  std::fprintf(stderr, "%s\n", error.what());
  std::abort();
#endif
}

std::string prefixed(const char* message) { return std::string("filch: ") + message; }

class empty_future : public std::future_error {
 public:
  empty_future() : future_error(std::future_errc::no_state) {}
  [[nodiscard]] const char* what() const noexcept override {
    return "filch: the future is empty: it was read already, moved from, or never given a task";
  }
};

}  // namespace

void warn(const char* message, std::string_view cause) noexcept {
  std::array<char, 256> shown{};
  std::ranges::replace_copy_if(
      cause.substr(0, shown.size() - 1), shown.begin(),
      [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  const no_thread_cancellation printing;
  std::fprintf(stderr, "filch: %s%s%s\n", message, cause.empty() ? "" : ": ", shown.data());
}

FILCH_NOINLINE void fatal(const char* message) noexcept {
  warn(message);
  std::abort();
}

void raise_cancelled() { raise(cancelled{}); }
FILCH_NOINLINE void raise_invalid_argument(const char* message) {
  raise(std::invalid_argument(prefixed(message)));
}
void raise_empty_future() { raise(empty_future{}); }
void raise_empty_task() {
  raise_misuse("the task is empty: it was started already, moved from, or never given a coroutine");
}
void raise_future_error(std::future_errc code) { raise(std::future_error(code)); }
std::exception_ptr broken_promise() noexcept {
  FILCH_TRY { return std::make_exception_ptr(std::future_error(std::future_errc::broken_promise)); }
  FILCH_CATCH_ALL { return std::current_exception(); }
}
FILCH_NOINLINE void raise_misuse(const char* message) {
  raise(std::logic_error(prefixed(message)));
}
void raise_too_deep() { raise(std::length_error("filch: joins are nested over 262,143 deep")); }
void raise_out_of_memory() { raise(std::bad_alloc{}); }

void raise_no_thread() {
  raise(std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                          "filch: no thread can be started for a task that this wait may not run"));
}

}  // namespace detail
}  // namespace filch
