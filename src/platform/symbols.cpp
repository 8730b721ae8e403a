#include "platform/symbols.hpp"

#if defined(__linux__)

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string_view>

#include "platform/static_mutex.hpp"

#if defined(FILCH_BACKTRACE)
#include <backtrace.h>
#endif

namespace filch::detail::platform {
namespace {

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_c_library(std::string_view path) {
  const std::string_view name = last_part(path);
  return name.starts_with("libc.so") || name.starts_with("libm.so") || name.starts_with("ld-");
}

std::string demangled(const char* name) {
  if (name == nullptr) return {};
  if (!std::string_view(name).starts_with("_Z")) return name;
  const auto release = [](char* text) { std::free(text); };
  const std::unique_ptr<char, decltype(release)> plain(
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr));
  return plain ? plain.get() : name;
}

#if defined(FILCH_BACKTRACE)

void ignore_error(void*, const char*, int) {}

// A state cannot be freed, so a new one is made only when a module has been loaded since.
backtrace_state* debug_information() {
  static constinit backtrace_state* state = nullptr;
  static constinit unsigned long long loads_known = 0;
  unsigned long long loads = 0;
  const auto count = [](dl_phdr_info* module, std::size_t, void* into) {
    *static_cast<unsigned long long*>(into) = module->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(count, &loads);
  if (state == nullptr || loads != loads_known) {
    state = backtrace_create_state(nullptr, 0, &ignore_error, nullptr);
    loads_known = loads;
  }
  return state;
}

// The callbacks are called from C, and so only copy pointers.
std::vector<symbol> look_up(const void* code) {
  struct entry {
    const char* function;
    const char* file;
    int line;
  };
  struct found {
    std::array<entry, 64> inlined;
    std::size_t count;
    const char* holder;
    std::uintptr_t start;
  } all{};
  const auto add_line = [](void* into, std::uintptr_t, const char* file, int line,
                           const char* function) {
    auto& list = *static_cast<found*>(into);
    if (file != nullptr) list.inlined[list.count++] = {function, file, line};
    return list.count == list.inlined.size() ? 1 : 0;
  };
  const auto add_holder = [](void* into, std::uintptr_t, const char* name, std::uintptr_t start,
                             std::uintptr_t) {
    static_cast<found*>(into)->holder = name;
    static_cast<found*>(into)->start = start;
  };

  static constinit static_mutex mutex;
  const std::lock_guard lock(mutex);
  if (backtrace_state* const state = debug_information()) {
    const auto address = reinterpret_cast<std::uintptr_t>(code);
    backtrace_pcinfo(state, address, add_line, &ignore_error, &all);
    backtrace_syminfo(state, address, add_holder, &ignore_error, &all);
  }
  std::vector<symbol> symbols;
  for (const entry& each : std::span(all.inlined).first(all.count)) {
    symbols.push_back({demangled(each.function), each.file, static_cast<std::uint32_t>(each.line)});
  }
  if (all.holder != nullptr) {
    if (symbols.empty()) symbols.emplace_back();
    symbols.back().function = demangled(all.holder);
    symbols.back().start = reinterpret_cast<const void*>(all.start);  // NOLINT(*-int-to-ptr)
  }
  return symbols;
}

#else

std::vector<symbol> look_up(const void* code) {
  Dl_info module{};
  if (dladdr(code, &module) == 0 || module.dli_sname == nullptr) return {};
  return {{demangled(module.dli_sname), {}}};
}

#endif

}  // namespace

// symbols.cmake makes libbacktrace call this in place of `dl_iterate_phdr`. No site lies in the C
// library, whose debug information takes 100 ms to read where it is installed.
extern "C" int filch_backtrace_modules(int (*visit)(dl_phdr_info*, std::size_t, void*), void* data);
int filch_backtrace_modules(int (*visit)(dl_phdr_info*, std::size_t, void*), void* data) {
  const auto pass_on = [&](dl_phdr_info* module, std::size_t size) {
    const bool is_skipped = module->dlpi_name != nullptr && is_c_library(module->dlpi_name);
    return is_skipped ? 0 : visit(module, size, data);
  };
  const auto each = [](dl_phdr_info* module, std::size_t size, void* next) {
    return (*static_cast<decltype(pass_on)*>(next))(module, size);
  };
  return dl_iterate_phdr(each, const_cast<void*>(static_cast<const void*>(&pass_on)));
}

void walk_stack(std::span<const void*> into) noexcept {
  const auto add = [](_Unwind_Context* frame, void* rest) {
    auto& left = *static_cast<std::span<const void*>*>(rest);
    const std::uintptr_t next = _Unwind_GetIP(frame);
    if (left.empty() || next == 0) return _URC_END_OF_STACK;
    left.front() = reinterpret_cast<const void*>(next - 1);  // NOLINT(performance-no-int-to-ptr)
    left = left.subspan(1);
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(add, &into);
}

std::vector<symbol> symbols_at(const void* code) {
  Dl_info module{};
  if (dladdr(code, &module) != 0 && is_c_library(module.dli_fname)) return {};
  return look_up(code);
}

std::string module_and_offset(const void* code) {
  Dl_info module{};
  const std::string_view name = dladdr(code, &module) != 0 ? last_part(module.dli_fname) : "";
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(code) - reinterpret_cast<std::uintptr_t>(module.dli_fbase);
  std::array<char, 16> digits{};
  char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), offset, 16).ptr;
  return std::string(name).append(name.empty() ? "0x" : "+0x").append(digits.data(), end);
}

}  // namespace filch::detail::platform

#else

namespace filch::detail::platform {

void walk_stack(std::span<const void*>) noexcept {}
std::vector<symbol> symbols_at(const void*) { return {}; }
std::string module_and_offset(const void*) { return {}; }

}  // namespace filch::detail::platform

#endif
