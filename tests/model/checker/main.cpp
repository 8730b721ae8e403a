// Runs the models named on the command line. Exits with 1 at the first that fails.
#include <algorithm>
#include <array>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "checker/threads.hpp"
#include "checker/trace.hpp"
#include "checker/weakening.hpp"

namespace model {
namespace {

constexpr const char* usage = R"(usage: filch_models [option]... [suite or model]...
  --list               print the models and their executions, and run none
  --percent N          run N% of each model's executions (100)
  --executions N       run N executions of each model instead
  --seed N             start from this seed (0)
  --trace N            show the last N events of a failure (60)
  --weaken SITE=ORDER  for weaken.py: weaken an ordering or remove a fence
  --reached            for weaken.py: list the sites that each model reaches
)";

const definition* first_model = nullptr;
const definition** last_link = &first_model;

struct request {
  std::vector<const definition*> models;
  std::uint64_t percent = 100;
  std::uint64_t executions = 0;
  std::uint64_t first_seed = 0;
  std::size_t trace_length = 60;
  bool lists_reached = false;
  bool lists_names = false;
};

std::uint64_t parse_number(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos) {
    throw std::invalid_argument("not a whole number: " + text);
  }
  return std::stoull(text);
}

void parse_weakening(const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::string name = text.substr(equals + 1);
  for (std::size_t order = 0; order < trace::order_names.size(); ++order) {
    if (name != trace::order_names[order]) continue;
    return weakening::weaken(static_cast<int>(parse_number(text.substr(0, equals))),
                             static_cast<std::memory_order>(order));
  }
  throw std::invalid_argument("not an ordering: " + name);
}

// An empty name selects every model.
void select(const std::string& name, std::vector<const definition*>& models) {
  const std::size_t before = models.size();
  for (const definition* each = first_model; each != nullptr; each = each->next) {
    if (name.empty() || (each->name + std::string(".")).starts_with(name + ".")) {
      models.push_back(each);
    }
  }
  if (models.size() == before) throw std::invalid_argument("no such suite or model: " + name);
}

request parse(std::span<char*> arguments) {
  request asked;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string word = arguments[i];
    const auto value = [&]() -> std::string {
      if (++i == arguments.size()) throw std::invalid_argument(word + " needs a value");
      return arguments[i];
    };
    if (word == "--percent") {
      asked.percent = parse_number(value());
    } else if (word == "--executions") {
      asked.executions = parse_number(value());
    } else if (word == "--seed") {
      asked.first_seed = parse_number(value());
    } else if (word == "--trace") {
      asked.trace_length = parse_number(value());
    } else if (word == "--weaken") {
      parse_weakening(value());
    } else if (word == "--list") {
      asked.lists_names = true;
    } else if (word == "--reached") {
      asked.lists_reached = true;
    } else {
      select(word, asked.models);
    }
  }
  if (asked.models.empty()) select("", asked.models);
  return asked;
}

const char* name_of(verdict result) {
  constexpr std::array names{"passed", "broken requirement", "data race", "use after free",
                             "leak",   "deadlock",           "livelock",  "crash"};
  return names.at(static_cast<std::size_t>(result));
}

// The handler leaves by a jump, so the signal must stay unblocked.
void catch_crashes() {
  struct sigaction action{};
  action.sa_flags = SA_NODEFER;
  action.sa_handler = [](int number) {
    if (threads::running != threads::none) threads::fail(verdict::crash, strsignal(number));
    std::signal(number, SIG_DFL);
    std::raise(number);
  };
  for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) {
    sigaction(number, &action, nullptr);
  }
}

bool check(const definition& subject, const request& asked) {
  const verdict expected = subject.settings.expected;
  const std::uint64_t share =
      static_cast<std::uint64_t>(subject.settings.executions) * asked.percent / 100;
  const std::uint64_t executions =
      asked.executions != 0 ? asked.executions : std::max<std::uint64_t>(share, 1);
  std::uint64_t abandoned = 0;
  for (std::uint64_t done = 0; done < executions; ++done) {
    const std::uint64_t seed = asked.first_seed + done;
    const outcome ending = threads::execute(subject, seed);
    if (ending.too_many_threads) ++abandoned;
    if (ending.result == verdict::passed) continue;
    if (ending.result == expected) {
      std::printf("ok %s: %s, as it should be\n", subject.name, name_of(expected));
      return true;
    }
    std::printf("FAILED %s with --seed %" PRIu64 ": %s: %s\n", subject.name, seed,
                name_of(ending.result), ending.message);
    if (asked.trace_length != 0) trace::replay(subject, seed, asked.trace_length);
    return false;
  }
  if (expected != verdict::passed) {
    std::printf("FAILED %s: no execution ended in a %s\n", subject.name, name_of(expected));
    return false;
  }
  if (abandoned > 10 + executions / 20) {
    std::printf("FAILED %s: too many executions ran out of threads\n", subject.name);
    return false;
  }
  std::printf("ok %s: %" PRIu64 " executions\n", subject.name, executions - abandoned);
  return true;
}

}  // namespace

definition::definition(const char* full_name, options how, void (*function)()) noexcept
    : name(full_name), settings(how), body(function) {
  *std::exchange(last_link, &next) = this;
}

}  // namespace model

int main(int count, char** words) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::thread([] {}).join();  // until there has been a thread, `shared_ptr` uses no atomics
  model::catch_crashes();
  try {
    const model::request asked = model::parse(std::span(words + 1, words + count));
    for (const model::definition* each : asked.models) {
      if (asked.lists_names) {
        std::printf("%s %d\n", each->name, each->settings.executions);
        continue;
      }
      // A failed execution stops midway, and leaves globals that are not fit to destroy.
      if (!model::check(*each, asked)) std::_Exit(1);
      if (asked.lists_reached) model::weakening::print_reached();
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "filch_models: %s\n%s", error.what(), model::usage);
    return 2;
  }
}
