// The real side of a calibration. calibrate.py runs it.
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "real/probes.hpp"
#include "scenarios/scenarios.hpp"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 1 && words[0] == "costs") {
    sim::probes::print_all();
  } else if (words.size() == 1 && words[0] == "transfer") {
    sim::probes::print_transfer();
  } else if (words.size() == 3) {
    const sim::scenario& chosen = sim::find_scenario(words[1], words[0]);
    std::printf("time %.2f ns\n", chosen.run(std::stoul(words[2])).time);
  } else {
    std::fputs("usage: filch_unsimulated costs | transfer | SCENARIO SCHEDULER THREADS\n", stderr);
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
