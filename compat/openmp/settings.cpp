#include "settings.hpp"

#include <array>
#include <cstdio>
#include <memory>
#include <mutex>

#include "filch/pool.hpp"
#include "scanner.hpp"

namespace filch::openmp {
namespace {

template <std::size_t Size>
using words = std::array<std::string_view, Size>;

constexpr words<2> truths{"FALSE", "TRUE"};
constexpr words<4> schedules{"STATIC", "DYNAMIC", "GUIDED", "AUTO"};
constexpr words<6> bindings{"FALSE", "TRUE", "PRIMARY", "CLOSE", "SPREAD", "MASTER"};
constexpr words<2> wait_policies{"PASSIVE", "ACTIVE"};
constexpr words<3> offloads{"DEFAULT", "MANDATORY", "DISABLED"};
constexpr words<3> displays{"FALSE", "TRUE", "VERBOSE"};
constexpr words<last_predefined_allocator> allocators{
    "omp_default_mem_alloc", "omp_large_cap_mem_alloc", "omp_const_mem_alloc",
    "omp_high_bw_mem_alloc", "omp_low_lat_mem_alloc",   "omp_cgroup_mem_alloc",
    "omp_pteam_mem_alloc",   "omp_thread_mem_alloc"};

// What `parse` makes of the whole variable. An empty one counts as unset, and so does a bad one,
// after a warning.
template <class Parse>
auto read(const char* name, std::string_view expected, const Parse& parse) {
  const char* const value = std::getenv(name);
  scanner text(value != nullptr ? value : "");
  decltype(parse(text)) result;
  if (text.at_end()) return result;
  result = parse(text);
  if (!result || !text.at_end()) {
    warn("ignoring " + std::string(name) + ": it must be " + std::string(expected));
    result.reset();
  }
  return result;
}

std::optional<std::size_t> read_word(const char* name, std::span<const std::string_view> choices) {
  std::string expected = "one of";
  for (const std::string_view each : choices) (expected += ' ') += each;
  return read(name, expected, [&](scanner& text) { return text.one_of(choices); });
}

std::optional<int> read_number(const char* name, int least) {
  return read(name, "a whole number from " + std::to_string(least) + " up",
              [&](scanner& text) { return text.number(least, INT_MAX); });
}

template <class T, class Parse>
std::optional<std::vector<T>> list_of(scanner& text, const Parse& parse_one) {
  std::vector<T> all;
  do {
    const auto one = parse_one();
    if (!one) return std::nullopt;
    all.push_back(static_cast<T>(*one));
  } while (text.take(","));
  return all;
}

std::optional<std::vector<int>> parse_threads(scanner& text) {
  return list_of<int>(text, [&] { return text.number(1, INT_MAX); });
}

std::optional<std::vector<binding>> parse_bindings(scanner& text) {
  auto all = list_of<binding>(text, [&] {
    const auto word = text.one_of(bindings);
    return word == bindings.size() - 1 ? static_cast<std::size_t>(binding::primary) : word;
  });
  const auto stands_alone = [](binding each) { return each <= binding::any; };
  if (all && all->size() > 1 && std::ranges::any_of(*all, stands_alone)) all.reset();
  return all;
}

std::optional<std::pair<unsigned, int>> parse_schedule(scanner& text) {
  const bool is_monotonic = text.take("monotonic");
  const bool has_modifier = is_monotonic || text.take("nonmonotonic");
  if (has_modifier && !text.take(":")) return std::nullopt;
  const auto word = text.one_of(schedules);
  const auto chunk = text.take(",") ? text.number(0, INT_MAX) : 0;
  if (!word || !chunk) return std::nullopt;
  unsigned kind = sched::fixed + static_cast<unsigned>(*word);
  if (is_monotonic || (kind == sched::fixed && !has_modifier)) kind |= sched::monotonic;
  return std::pair(kind, *chunk);
}

std::optional<std::size_t> parse_bytes(scanner& text) {
  const auto amount = text.number<std::size_t>(1, SIZE_MAX);
  const std::size_t unit = text.one_of(words<4>{"B", "K", "M", "G"}).value_or(1);
  if (unit != 0) text.take("B");
  if (!amount || *amount > SIZE_MAX >> 10 * unit) return std::nullopt;
  return *amount << 10 * unit;
}

void read_binding(settings& into) {
  const auto policy =
      read("OMP_PROC_BIND", "TRUE, FALSE, or a list of PRIMARY, CLOSE and SPREAD", parse_bindings);
  auto places = read("OMP_PLACES",
                     "threads, cores, ll_caches, numa_domains, sockets, or a list such as "
                     "{0,1},{2:2}, with some CPU that the process may use",
                     parse_places);
  if (!places) {
    places =
        read("GOMP_CPU_AFFINITY", "a list such as 0 2 4-7, with some CPU that the process may use",
             parse_cpu_affinity);
  }
  if (policy ? policy->front() == binding::none : !places) return;
  scanner by_default("threads");
  if (!places) places = parse_places(by_default);
  if (!places) return;
  into.places = *places;
  into.binding_by_level = policy.value_or(std::vector{binding::any});
  undo_foreign_binding();
}

void read_nesting(settings& into) {
  const bool has_lists = into.threads_by_level.size() > 1 || into.binding_by_level.size() > 1;
  const bool nests = read_word("OMP_NESTED", truths).value_or(has_lists) != 0;
  const int levels = read_number("OMP_MAX_ACTIVE_LEVELS", 0).value_or(nests ? INT_MAX : 1);
  into.initial.max_active_levels =
      static_cast<std::uint8_t>(std::min(levels, supported_active_levels));
}

void read_all(settings& into) {
  read_binding(into);  // first: it may widen the CPUs from which the pool takes its size
  controls& initial = into.initial;
  into.threads_by_level =
      read("OMP_NUM_THREADS", "a whole number from 1 up, or a list of them", parse_threads)
          .value_or(std::vector{static_cast<int>(default_pool().size())});
  initial.threads = into.threads_by_level.front();
  into.quota = default_size().quota.value_or(SIZE_MAX);
  read_nesting(into);
  if (const auto schedule =
          read("OMP_SCHEDULE", "STATIC, DYNAMIC, GUIDED or AUTO, as in monotonic:dynamic,4",
               parse_schedule)) {
    set_schedule(initial, schedule->first, schedule->second);
  }
  initial.is_dynamic = read_word("OMP_DYNAMIC", truths) == 1U;
  initial.thread_limit = read_number("OMP_THREAD_LIMIT", 1).value_or(INT_MAX);
  initial.device = read_number("OMP_DEFAULT_DEVICE", 0).value_or(0);
  initial.allocator = default_allocator + read_word("OMP_ALLOCATOR", allocators).value_or(0);
  for (const char* name : {"GOMP_STACKSIZE", "OMP_STACKSIZE"}) {
    into.stack_size =
        read(name, "a size such as 512K or 16M", parse_bytes).value_or(into.stack_size);
  }
  into.max_task_priority = read_number("OMP_MAX_TASK_PRIORITY", 0).value_or(0);
  into.may_cancel = read_word("OMP_CANCELLATION", truths) == 1U;
  into.displays_affinity = read_word("OMP_DISPLAY_AFFINITY", truths) == 1U;
  into.wait_policy = read_word("OMP_WAIT_POLICY", wait_policies).value_or(0);
  into.target_offload = read_word("OMP_TARGET_OFFLOAD", offloads).value_or(0);
  into.teams = read_number("OMP_NUM_TEAMS", 1).value_or(0);
  into.teams_thread_limit = read_number("OMP_TEAMS_THREAD_LIMIT", 1).value_or(0);
  if (const char* const format = std::getenv("OMP_AFFINITY_FORMAT")) into.affinity_format = format;
  if (read_word("OMP_DISPLAY_ENV", displays).value_or(0) != 0) display(into);
}

template <class Range, class Show>
std::string joined(const Range& all, const Show& show) {
  std::string text;
  for (const auto& each : all) (text += text.empty() ? "" : ",") += show(each);
  return text;
}

}  // namespace

// It is never destroyed: programs use OpenMP in static destructors.
settings& environment() noexcept {
  static constinit std::once_flag once;
  static constinit std::atomic<settings*> known{nullptr};
  if (known.load(acquire) == nullptr) [[unlikely]] {
    std::call_once(once, [] {
      auto fresh = std::make_unique<settings>();
      read_all(*fresh);
      known.store(fresh.release(), release);
    });
  }
  return *known.load(relaxed);
}

void set_schedule(controls& into, unsigned kind, int chunk) noexcept {
  const unsigned plain = kind & ~sched::monotonic;
  if (plain < sched::fixed || plain > sched::automatic) return;
  into.schedule = kind;
  if (plain != sched::automatic) into.chunk = std::max(chunk, plain == sched::fixed ? 0 : 1);
}

void display(const settings& shown) noexcept {
  std::string text = "\nOPENMP DISPLAY ENVIRONMENT BEGIN\n";
  const auto line = [&](const std::string& name, std::string_view value) {
    text += "  " + name + " = '" + std::string(value) + "'\n";
  };
  const auto number = [](auto value) { return std::to_string(value); };
  const controls& initial = shown.initial;
  line("_OPENMP", "201511");
  line("OMP_DYNAMIC", truths[initial.is_dynamic ? 1 : 0]);
  line("OMP_NESTED", truths[initial.max_active_levels > 1 ? 1 : 0]);
  line("OMP_NUM_THREADS", joined(shown.threads_by_level, number));
  line("OMP_SCHEDULE",
       ((initial.schedule & sched::monotonic) != 0 ? "MONOTONIC:" : "") +
           std::string(schedules[(initial.schedule & ~sched::monotonic) - sched::fixed]) +
           (initial.chunk != 0 ? ',' + number(initial.chunk) : ""));
  const auto name_of = [](binding each) { return bindings[static_cast<std::size_t>(each)]; };
  line("OMP_PROC_BIND", shown.places.empty() ? "FALSE" : joined(shown.binding_by_level, name_of));
  line("OMP_PLACES",
       joined(shown.places, [&](const place& each) { return '{' + joined(each, number) + '}'; }));
  line("OMP_STACKSIZE", number(shown.stack_size));
  line("OMP_WAIT_POLICY", wait_policies[shown.wait_policy]);
  line("OMP_THREAD_LIMIT", number(initial.thread_limit));
  line("OMP_MAX_ACTIVE_LEVELS", number(initial.max_active_levels));
  line("OMP_NUM_TEAMS", number(shown.teams.load()));
  line("OMP_TEAMS_THREAD_LIMIT", number(shown.teams_thread_limit.load()));
  line("OMP_CANCELLATION", truths[shown.may_cancel ? 1 : 0]);
  line("OMP_DEFAULT_DEVICE", number(initial.device));
  line("OMP_MAX_TASK_PRIORITY", number(shown.max_task_priority));
  line("OMP_DISPLAY_AFFINITY", truths[shown.displays_affinity ? 1 : 0]);
  line("OMP_AFFINITY_FORMAT", shown.affinity_format);
  line("OMP_ALLOCATOR", allocators[initial.allocator - default_allocator]);
  line("OMP_TARGET_OFFLOAD", offloads[shown.target_offload]);
  line("FILCH_VERSION", FILCH_VERSION_TEXT);
  std::fprintf(stderr, "%sOPENMP DISPLAY ENVIRONMENT END\n", text.c_str());
}

}  // namespace filch::openmp
