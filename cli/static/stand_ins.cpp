// What the static program has in place of shared libraries.
#include <hwy/targets.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

// filch calls dlopen only to keep its own module loaded, which a program needs no help with.
extern "C" void* filch_cli_no_dlopen(const char* /*file*/, int /*mode*/) { return nullptr; }

// All that the kernel needs from Highway's library. Debian has only a shared
// build of that, which spends 5 ms on calibrating a timer whenever it is loaded.
namespace hwy {

// Each target needs the features of the one before it. The compiler's run-time check also asks
// whether the system saves the wide registers.
std::int64_t SupportedTargets() {
  std::int64_t targets = HWY_STATIC_TARGET;
  if (!__builtin_cpu_supports("ssse3")) return targets;
  targets |= HWY_SSSE3;
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("pclmul") ||
      !__builtin_cpu_supports("aes")) {
    return targets;
  }
  targets |= HWY_SSE4;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
      !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("fma")) {
    return targets;
  }
  targets |= HWY_AVX2;
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512bw")) {
    return targets;
  }
  return targets | HWY_AVX3;
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

// Only an unoptimized build has assertions that call it.
void Abort(const char* file, int line, const char* /*format*/, ...) {
  std::fprintf(stderr, "filch: an assertion of Highway failed at %s:%d\n", file, line);
  std::abort();
}

}  // namespace hwy
