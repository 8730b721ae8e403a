// Runs one scenario on one simulated machine, and prints a line for each result.
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "machine/profile.hpp"
#include "machine/threads.hpp"
#include "scenarios/scenarios.hpp"

namespace {

constexpr const char* usage = R"(usage: filch_simulator SCENARIO [options]
  --cores N        from 1 to 256; 128 by default
  --threads N      the size of the pool; by default, the number of cores
  --on SCHEDULER   filch (the default), one-queue or mutex-deques
  --seed N
  --hot N          list the N code sites and cache lines that lost the most time
  --costs FILE     read costs from this file
  --cost NAME=NS   change one cost
scenarios:)";

struct request {
  const sim::scenario* scenario = nullptr;
  std::size_t cores = 128;
  std::size_t threads = 0;
  std::size_t seed = 1;
  std::size_t hot_rows = 0;
  sim::outcome result;
};

std::size_t number(const std::string& text, std::size_t least, std::size_t most) {
  std::size_t value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error == std::errc{} && end == last && value >= least && value <= most) return value;
  throw std::invalid_argument("'" + text + "' is not a number from " + std::to_string(least) +
                              " to " + std::to_string(most));
}

request parse(const std::vector<std::string>& words) {
  if (words.size() % 2 == 0) throw std::invalid_argument("a scenario or a value is missing");
  request asked;
  std::string scheduler = "filch";
  for (std::size_t i = 1; i < words.size(); i += 2) {
    const std::string& option = words[i];
    const std::string& value = words[i + 1];
    if (option == "--cores") {
      asked.cores = number(value, 1, sim::max_cores);
    } else if (option == "--threads") {
      asked.threads = number(value, 1, 4096);
    } else if (option == "--on") {
      scheduler = value;
    } else if (option == "--seed") {
      asked.seed = number(value, 0, SIZE_MAX);
    } else if (option == "--hot") {
      asked.hot_rows = number(value, 0, 1000);
    } else if (option == "--costs") {
      sim::read_costs(value);
    } else if (option == "--cost") {
      sim::set_cost(value);
    } else {
      throw std::invalid_argument("there is no option " + option);
    }
  }
  if (asked.threads == 0) asked.threads = asked.cores;
  asked.scenario = &sim::find_scenario(scheduler, words[0]);
  return asked;
}

void print_figure(sim::figure judged_by, const sim::outcome& result) {
  switch (judged_by) {
    case sim::figure::wake_latencies:
      std::printf("figure %.2f wake latencies\n", result.time / sim::costs.wake_latency);
      break;
    case sim::figure::share_of_ideal:
      std::printf("figure %.2f %% of ideal\n", 100 * result.ideal / result.time);
      break;
    case sim::figure::time:
      std::printf("figure %.4f us\n", result.time / 1e3);
      break;
    case sim::figure::loss:
      std::printf("figure %.2f %% lost\n", 100 * (result.time / result.ideal - 1));
      break;
  }
}

void print(const request& done) {
  using sim::profile::count;
  using sim::profile::event;
  print_figure(done.scenario->judged_by, done.result);
  std::printf("time %.2f ns\n", done.result.time);
  std::printf("threads_used %.1f\n", done.result.threads);
  std::printf("heavy_fences %" PRIu64 "\n", count(event::heavy_fence));
  std::printf("wakes %" PRIu64 "\n", count(event::wake));
  std::printf("parks %" PRIu64 "\n", count(event::park));
  std::printf("threads_started %" PRIu64 "\n", count(event::thread_start));
  std::printf("misses %" PRIu64 "\n", count(event::read_miss) + count(event::write_miss));
  if (done.hot_rows != 0) sim::profile::print_hot_spots(done.hot_rows);
}

}  // namespace

int main(int argc, char** argv) try {
  sim::read_costs(FILCH_DEFAULT_COSTS);
  request asked = parse({argv + 1, argv + argc});
  if (asked.hot_rows != 0) sim::profile::keep_hot_spots();
  const auto body = [](void* argument) {
    request& own = *static_cast<request*>(argument);
    own.result = own.scenario->run(own.threads);
  };
  sim::simulate(static_cast<int>(asked.cores), asked.seed, body, &asked);
  print(asked);
  std::fflush(stdout);
  std::_Exit(0);  // filch's static destructors must not run outside the simulation
} catch (const std::invalid_argument& error) {
  std::fprintf(stderr, "%s\n%s", error.what(), usage);
  for (const sim::scenario& each : sim::scenarios_on_filch()) {
    std::fprintf(stderr, " %s", std::string(each.name).c_str());
  }
  std::fputc('\n', stderr);
  return 2;
}
