// What a trace says about a program: all that the text, the JSON and the page are made from.
//
// Every string here may hold a user's own text. It is valid UTF-8, and otherwise anything at all.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cli::report {

/// A length of time, or a moment counted from the start of the recording.
using nanoseconds = std::int64_t;

/// What a thread is doing.
enum class activity : std::uint8_t {
  working,    // running the program's code
  lock_wait,  // waiting for a lock
  searching,  // looking for work, or spinning in a wait
  blocked,    // inside filch::blocking, or asleep in the program's code
  preempted,  // ready to run, while the system gave its core to another thread
  idle        // parked, or not there
};

/// In the order of `activity`.
inline constexpr std::array<std::string_view, 6> activity_names{"working", "lock_wait", "searching",
                                                                "blocked", "preempted", "idle"};

/// What something is called. The name or the site may be empty, but not both.
struct label {
  std::string name;
  std::string site;  // "file:line", or else "module+0xoffset"
  std::string function{};
  std::string kind{};  // of a bar: a category of the trace format, "own code" or "finding"
};

/// One bar of the timeline.
struct bar {
  nanoseconds begin = 0;
  nanoseconds end = 0;
  std::uint32_t label = 0;  // an index into `analysis::labels`
  std::uint16_t depth = 0;  // how many bars enclose it
  activity doing = activity::working;
};

/// Work that one thread made and another ran.
struct steal {
  nanoseconds made = 0;
  nanoseconds taken = 0;
  std::uint32_t from = 0;  // indices into `analysis::workers`
  std::uint32_t to = 0;
};

/// A stretch whose bars would suggest that its thread did nothing but work. When within it the
/// thread did each thing is not known.
struct mixed_stretch {
  nanoseconds begin = 0;
  nanoseconds length = 0;
  nanoseconds lock_wait = 0;
  nanoseconds searching = 0;  // or parked, between summed calls
  nanoseconds blocked = 0;
  nanoseconds preempted = 0;
};

/// One thread.
struct worker {
  std::string name;
  /// In the order in which they begin, the outer before the inner. Two bars nest or lie apart.
  std::vector<bar> bars;
  /// Indexed by `activity`. Adds up to `analysis::wall`.
  std::array<nanoseconds, activity_names.size()> split{};
  nanoseconds cpu = 0;
  std::uint64_t steals = 0;
  std::uint64_t voluntary_switches = 0;
  std::uint64_t forced_switches = 0;
  std::vector<mixed_stretch> mixed{};  // in order, and apart

  nanoseconds time(activity doing) const { return split[static_cast<std::size_t>(doing)]; }
};

/// All the mutexes of one name.
struct lock_use {
  label id;
  nanoseconds wait = 0;
  nanoseconds hold = 0;
  std::uint64_t acquisitions = 0;
  std::uint64_t contended = 0;
  std::string kind{};     // "mutex", "critical section" ...
  bool has_holds = true;  // false if only its waits can be seen
};

/// One point of the scaling curve.
struct prediction {
  unsigned cores = 1;
  nanoseconds time = 0;
  double speedup = 1;  // over the prediction for one core
};

enum class fault : std::uint8_t {
  serial,
  imbalance,
  small_tasks,
  lock,
  oversubscription,
  sleep,
  growth
};

/// In the order of `fault`.
inline constexpr std::array<std::string_view, 7> fault_names{
    "serial", "imbalance", "small_tasks", "lock", "oversubscription", "sleep", "work_growth"};

/// One reason why the program does not scale.
struct finding {
  fault kind = fault::serial;
  label culprit;
  double loss = 0;       // the share of the cores' time that it wastes, from 0 to 1
  std::string title;     // "Imbalance"
  std::string evidence;  // whole sentences, which name the culprit
  std::string advice;    // what to try
  /// The labels of its own bars, which no other bar has. Empty if the timeline was skipped.
  std::vector<std::uint32_t> bars{};
};

/// A site's own work in two runs, the second with more threads.
struct work_growth {
  label id;
  nanoseconds few = 0;
  nanoseconds many = 0;
};

enum class verdict : std::uint8_t { faults, healthy, unknown };

/// In the order of `verdict`.
inline constexpr std::array<std::string_view, 3> verdict_names{"faults", "healthy", "unknown"};

struct analysis {
  std::string program;
  unsigned threads = 1;  // that the program asked for
  unsigned cores = 1;    // that it was allowed
  nanoseconds wall = 0;
  nanoseconds work = 0;   // the CPU time of the program's own code
  nanoseconds span = 0;   // the time that no number of cores could beat
  double busy_cores = 0;  // how many did that work, on average

  std::vector<label> labels;
  std::vector<worker> workers;
  std::vector<steal> steals;      // in no order
  std::vector<lock_use> locks;    // the longest wait first
  std::vector<prediction> curve;  // for 1, 2, 4 ... 256 cores
  /// The cores that `findings` are about: those of the run, or more if it had one thread.
  unsigned judged_cores = 1;

  /// Sentences on all that weakens the verdict. Every form of the report gives them before it.
  std::vector<std::string> caveats;
  report::verdict verdict = verdict::unknown;
  std::string summary;            // the verdict as a sentence
  std::vector<finding> findings;  // the biggest loss first

  /// The threads of the run that this one was compared with. With none, the curve is only a bound.
  std::optional<unsigned> compared_threads;
  std::vector<work_growth> growth;  // the sites that grew, the most first
  double most_speedup = 1;          // on any number of cores
  std::string curve_title;          // "Speed-up at most"
  std::string curve_note;           // sentences on what the curve takes for granted
};

}  // namespace cli::report
