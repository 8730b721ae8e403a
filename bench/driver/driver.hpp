// What every contender shares: the command line, the clock and the report.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace bench {

using seconds = std::chrono::duration<double>;

/// One workload, set up for one contender.
///
/// Every call adds the same amount to a total, so after k calls the total must be k times that of
/// one serial call, modulo 2^64. Work that was dropped or repeated in any call shows there.
class job {
 public:
  virtual ~job() = default;

  /// The part that is timed.
  virtual void call() = 0;

  /// Returns the total of the last `calls` calls and starts afresh. Not timed.
  virtual std::uint64_t collect(std::uint64_t calls) = 0;

  /// For a job that times only a part of each call: that time, since the last `collect`.
  virtual std::optional<seconds> own_time() const { return std::nullopt; }

  /// How many calls the total can tell apart.
  virtual std::uint64_t calls_per_collect() const {
    return std::numeric_limits<std::uint64_t>::max();
  }
};

struct setup {
  std::size_t size = 0;
  std::size_t threads = 2;
};

using catalog = std::map<std::string, std::function<std::unique_ptr<job>(setup)>>;

/// The catalog entry that builds `Job(setup, extra...)`.
template <class Job, class... Extra>
catalog::mapped_type maker(Extra... extra) {
  return [=](setup wanted) { return std::make_unique<Job>(wanted, extra...); };
}

using session = std::function<void()>;

/// Starts a scheduler with this many threads, the caller's included, and runs the session in it.
using entry = void (*)(std::size_t threads, const session& body);

/// The `main` of a contender.
int drive(int argc, char** argv, const catalog& workloads, entry enter);

}  // namespace bench
