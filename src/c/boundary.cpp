#include "c/boundary.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace filch::c {
namespace {

// Not a string: reporting must not allocate, and a thread-local destructor would pin a plug-in.
constinit thread_local std::array<char, 160> last_error{};
constinit thread_local failure_log failures;

// Beyond this, `struct_size` was left uninitialized, and is not to be read up to.
constexpr std::size_t largest_struct = 4096;

}  // namespace

failure_log failures_here() noexcept { return failures; }

filch_status fail(filch_status status, const char* cause) noexcept {
  failures = {failures.count + 1, status};
  constexpr std::string_view prefix = "filch: ";
  if (std::string_view(cause).starts_with(prefix)) cause += prefix.size();
  std::snprintf(last_error.data(), last_error.size(), "%s", cause);
  return status;
}

filch_status fail_with_callback_code(filch_status status) noexcept {
  if (status < 0) return fail(status, filch_status_message(status));
  std::array<char, 32> cause{};
  std::snprintf(cause.data(), cause.size(), "a callback returned %d", status);
  return fail(status, cause.data());
}

filch_status fail_with_current_exception() noexcept {
#if FILCH_EXCEPTIONS
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return fail(FILCH_ERROR_OUT_OF_MEMORY, filch_status_message(FILCH_ERROR_OUT_OF_MEMORY));
  } catch (const std::invalid_argument& error) {
    return refuse(error.what());
  } catch (const std::length_error& error) {
    return fail(FILCH_ERROR_LIMIT, error.what());
  } catch (const std::logic_error& error) {
    return fail(FILCH_ERROR_MISUSE, error.what());
  } catch (const std::system_error& error) {
    return fail(FILCH_ERROR_NO_THREAD, error.what());
  } catch (const std::exception& error) {
    return fail(FILCH_ERROR_EXCEPTION, error.what());
  } catch (...) {
    return fail(FILCH_ERROR_EXCEPTION, "an unknown C++ exception");
  }
#else
  return FILCH_ERROR_EXCEPTION;
#endif
}

filch_status check_struct_size(std::size_t given, std::size_t least) noexcept {
  if (given >= least && given <= largest_struct) return FILCH_OK;
  return refuse("struct_size must be set to the sizeof its struct");
}

filch_status check_unknown_fields(const void* given, std::size_t size, std::size_t known) noexcept {
  const auto* const bytes = static_cast<const unsigned char*>(given);
  if (std::all_of(bytes + known, bytes + size, [](unsigned char byte) { return byte == 0; })) {
    return FILCH_OK;
  }
  return fail(FILCH_ERROR_UNSUPPORTED, filch_status_message(FILCH_ERROR_UNSUPPORTED));
}

}  // namespace filch::c

const char* filch_status_message(filch_status status) {
  switch (status) {
    case FILCH_OK:
      return "success";
    case FILCH_ERROR_CANCELLED:
      return "the work was cancelled";
    case FILCH_ERROR_INVALID_ARGUMENT:
      return "an argument is invalid";
    case FILCH_ERROR_UNSUPPORTED:
      return "a struct sets a field that this version of filch does not have";
    case FILCH_ERROR_OUT_OF_MEMORY:
      return "memory has run out";
    case FILCH_ERROR_NO_THREAD:
      return "the system refused a thread";
    case FILCH_ERROR_MISUSE:
      return "the call is not allowed from where it was made";
    case FILCH_ERROR_LIMIT:
      return "a limit of filch was reached";
    case FILCH_ERROR_EXCEPTION:
      return "a callback threw a C++ exception";
    default:
      return status > 0 ? "a callback failed" : "an unknown error";
  }
}

const char* filch_last_error() { return filch::c::last_error.data(); }
