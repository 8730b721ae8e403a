// The Windows back end. docs/reference/platforms.md lists what it assumes of the system.
#include <algorithm>
#include <array>

#include "platform/platform.hpp"
#include "platform/processor_groups.hpp"
#include "platform/stack.hpp"
#include "platform/thread_name.hpp"
#include "platform/win32.hpp"

namespace filch::detail {

bool heavy_fence() noexcept {
  full_fence();
  FlushProcessWriteBuffers();
  full_fence();
  return true;
}

// A timeout (ERROR_TIMEOUT) or an early return sends the caller back to look at its condition. The
// time is rounded up, or the caller would spin through its last millisecond.
void futex_wait(atomic<std::uint32_t>& word, std::uint32_t expected, nanoseconds timeout) noexcept {
  if (timeout <= 0) return;
  const auto milliseconds = std::min<nanoseconds>((timeout - 1) / 1'000'000 + 1, INFINITE - 1);
  WaitOnAddress(&word, &expected, sizeof(expected),
                timeout == no_limit ? INFINITE : static_cast<DWORD>(milliseconds));
}

void futex_wake_all(atomic<std::uint32_t>& word) noexcept { WakeByAddressAll(&word); }

namespace platform {
namespace {

std::size_t count_allowed(std::size_t all) noexcept {
  DWORD_PTR own = 0;
  DWORD_PTR unused = 0;
  if (!GetProcessAffinityMask(GetCurrentProcess(), &own, &unused)) own = 0;

  constexpr USHORT most_groups = 64;
  alignas(DWORD) std::array<USHORT, most_groups> groups{};
  USHORT group_count = most_groups;
  if (!GetProcessGroupAffinity(GetCurrentProcess(), &group_count, groups.data())) group_count = 0;
  std::array<std::size_t, most_groups> sizes{};
  std::transform(groups.begin(), groups.begin() + group_count, sizes.begin(),
                 [](USHORT group) { return GetActiveProcessorCount(group); });

  const std::size_t allowed = count_in_groups({sizes.data(), group_count}, own);
  return allowed != 0 ? allowed : all;
}

// The cap of the process's job, rounded up. It is given in ten-thousandths of the whole machine.
std::size_t job_cpu_limit(std::size_t all) noexcept {
  constexpr DWORD min_max_rate = 0x10;  // older headers lack it; the maximum is the upper half
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION control{};
  if (!QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &control,
                                 sizeof(control), nullptr)) {
    return all;
  }
  const auto has = [&](DWORD flag) { return (control.ControlFlags & flag) != 0; };
  if (!has(JOB_OBJECT_CPU_RATE_CONTROL_ENABLE)) return all;
  if (!has(JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP | min_max_rate)) return all;
  const std::size_t rate = has(min_max_rate) ? control.CpuRate >> 16 : control.CpuRate;
  return (rate * all + 9'999) / 10'000;
}

}  // namespace

void name_this_thread(const std::string& name, std::size_t index) noexcept {
  const auto describe =
      find_function<HRESULT WINAPI(HANDLE, PCWSTR)>(L"kernelbase.dll", "SetThreadDescription");
  constexpr int limit = 63;
  std::array<wchar_t, limit + 1> wide{};
  const auto text = thread_name<limit>(name, index);
  if (describe != nullptr &&
      MultiByteToWideChar(CP_UTF8, 0, text.data(), -1, wide.data(), limit + 1) != 0) {
    describe(GetCurrentThread(), wide.data());
  }
}

// The choice of core is left to the system.
int current_cpu() noexcept { return -1; }
void leave_cpu(int) noexcept {}
bool confine_thread(thread_handle, std::span<const std::size_t>) noexcept { return false; }
bool can_confine_threads() noexcept { return false; }
std::vector<std::size_t> allowed_cpus() { return {}; }

std::optional<stack_bounds> find_stack() noexcept {
  ULONG_PTR low = 0;
  ULONG_PTR high = 0;
  GetCurrentThreadStackLimits(&low, &high);
  return stack_bounds{low, high};
}

// In some versions of Wine, FlushProcessWriteBuffers does nothing, and it cannot report that.
bool enable_heavy_fence() noexcept {
  return !FILCH_THREAD_SANITIZER &&
         find_function<const char*()>(L"ntdll.dll", "wine_get_version") == nullptr;
}

std::size_t count_cpus() {
  return std::max<std::size_t>(count_allowed(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)), 1);
}

std::optional<std::size_t> read_cpu_quota() {
  const std::size_t all = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  const std::size_t limit = job_cpu_limit(all);
  return limit < all ? std::optional(std::max<std::size_t>(limit, 1)) : std::nullopt;
}

}  // namespace platform
}  // namespace filch::detail
