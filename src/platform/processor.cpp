// The clock, the spin hint and the floating-point mode, for each kind of processor.
#include <cfenv>
#include <chrono>

#include "platform/platform.hpp"

#if defined(_M_ARM64EC)  // poses as x86-64, and takes the generic code
#elif defined(__x86_64__) || defined(_M_X64)
#define FILCH_X86_64 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define FILCH_ARM64 1
#endif

// Without __GNUC__ the compiler is MSVC or clang-cl, which have intrinsics in place of `asm`.
#if !defined(__GNUC__)
#include <intrin.h>
#elif defined(FILCH_X86_64)
#include <x86intrin.h>
#endif

namespace filch::detail {

#if FILCH_THREAD_SANITIZER && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wtsan"  // see the seam: ThreadSanitizer needs none of our fences
#endif
void full_fence() noexcept { std::atomic_thread_fence(seq_cst); }

namespace platform {
namespace {

nanoseconds steady_now() noexcept {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
}

}  // namespace

void prefetch([[maybe_unused]] const void* address) noexcept {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#elif defined(FILCH_X86_64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

// Compilers emit `prefetchw` only for processors known to have it, but the others ignore it.
void prefetch_to_write([[maybe_unused]] const void* address) noexcept {
#if defined(__GNUC__) && defined(FILCH_X86_64)
  asm("prefetchw (%0)" : : "r"(address));
#elif defined(__GNUC__)
  __builtin_prefetch(address, 1);
#else
  prefetch(address);
#endif
}

#if defined(FILCH_X86_64)

namespace {

// Nanoseconds a tick, times 2^32. Set once, before the first pool exists.
constinit std::atomic<std::uint64_t> tick_length{0};

struct reading {
  std::uint64_t ticks;
  nanoseconds time;
};

// The tightest of a few tries, in case the thread is preempted between the two clocks.
reading read_both_clocks() noexcept {
  reading best{};
  std::uint64_t best_gap = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::uint64_t before = __rdtsc();
    const nanoseconds time = steady_now();
    if (const std::uint64_t gap = __rdtsc() - before; gap < best_gap) {
      best_gap = gap;
      best = {before, time};
    }
  }
  return best;
}

#if defined(__GNUC__)

std::uint64_t scale(std::uint64_t ticks, std::uint64_t length) noexcept {
  __extension__ using wide = unsigned __int128;
  return static_cast<std::uint64_t>(wide{ticks} * length >> 32);
}

std::uint16_t get_x87_mode() noexcept {
  std::uint16_t control = 0;
  asm volatile("fnstcw %0" : "=m"(control));
  return control;
}

// The x87 unit traps as soon as a flag is both raised and unmasked, even if earlier work raised it.
void set_x87_mode(std::uint16_t control) noexcept {
  constexpr unsigned exceptions = 0x3f;  // their masks in the control word, and flags in the status
  if (const unsigned unmasked = ~unsigned{control} & exceptions; unmasked != 0) [[unlikely]] {
    std::uint16_t status = 0;
    asm volatile("fnstsw %0" : "=m"(status));
    if ((status & unmasked) != 0) asm volatile("fnclex");
  }
  asm volatile("fldcw %0" : : "m"(control));
}

#else

std::uint64_t scale(std::uint64_t ticks, std::uint64_t length) noexcept {
  return (__umulh(ticks, length) << 32) | ((ticks * length) >> 32);
}

// These compilers do no arithmetic on the x87 unit.
std::uint16_t get_x87_mode() noexcept { return 0; }
void set_x87_mode(std::uint16_t) noexcept {}

#endif

}  // namespace

void calibrate_clock() noexcept {
  if (tick_length.load(relaxed) != 0) return;
  const reading first = read_both_clocks();
  reading last = first;
  while (last.time - first.time < 5'000 || last.ticks == first.ticks) last = read_both_clocks();
  const double length =
      static_cast<double>(last.time - first.time) / static_cast<double>(last.ticks - first.ticks);
  std::uint64_t unset = 0;
  tick_length.compare_exchange_strong(unset, static_cast<std::uint64_t>(length * 0x1p32) + 1,
                                      relaxed);
}

std::uint64_t clock_rate() noexcept { return calibrate_clock(), tick_length.load(relaxed); }
void set_clock_rate(std::uint64_t rate) noexcept { tick_length.store(rate, relaxed); }

nanoseconds now() noexcept {
  const std::uint64_t ticks = __rdtsc();
  return static_cast<nanoseconds>(scale(ticks, tick_length.load(relaxed)));
}

void relax() noexcept { _mm_pause(); }

// The x87 control word above MXCSR. Reading MXCSR costs 5 ns, and loading the value that it holds
// almost nothing. So it is loaded blind, and its record of raised exceptions travels with it.
float_mode get_float_mode() noexcept {
  return float_mode{std::uint32_t{get_x87_mode()} << 16 | (_mm_getcsr() & 0xffff)};
}

void set_float_mode(float_mode mode) noexcept {
  const auto bits = static_cast<std::uint32_t>(mode);
  set_x87_mode(static_cast<std::uint16_t>(bits >> 16));
  _mm_setcsr(bits & 0xffff);
}

#else

void calibrate_clock() noexcept {}
std::uint64_t clock_rate() noexcept { return 0; }
void set_clock_rate(std::uint64_t) noexcept {}
nanoseconds now() noexcept { return steady_now(); }

#if defined(FILCH_ARM64) && defined(__GNUC__)

void relax() noexcept { asm volatile("isb"); }  // `yield` does not pause a core without SMT

float_mode get_float_mode() noexcept {
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return static_cast<float_mode>(control);
}

void set_float_mode(float_mode mode) noexcept {
  if (mode == get_float_mode()) return;
  asm volatile("msr fpcr, %0" : : "r"(static_cast<std::uint64_t>(mode)));
}

#elif defined(FILCH_ARM64)

constexpr int fpcr = 0x5a20;  // ARM64_SYSREG(3, 3, 4, 4, 0), which would need <windows.h>

void relax() noexcept { __isb(_ARM64_BARRIER_SY); }
float_mode get_float_mode() noexcept { return static_cast<float_mode>(_ReadStatusReg(fpcr)); }
void set_float_mode(float_mode mode) noexcept {
  if (mode != get_float_mode()) _WriteStatusReg(fpcr, static_cast<std::uint32_t>(mode));
}

#else

void relax() noexcept {}
float_mode get_float_mode() noexcept { return static_cast<float_mode>(std::fegetround()); }
void set_float_mode(float_mode mode) noexcept { std::fesetround(static_cast<int>(mode)); }

#endif
#endif

}  // namespace platform
}  // namespace filch::detail
