#include "sweep/recording.hpp"

#include <stdlib.h>  // NOLINT(modernize-deprecated-headers): for mkdtemp

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "common/exec.hpp"
#include "common/usage_error.hpp"

namespace cli::sweep {
namespace {

namespace fs = std::filesystem;

class scratch_folder {
 public:
  scratch_folder() : name_{(fs::temp_directory_path() / "filch-XXXXXX").string()} {
    if (::mkdtemp(name_.data()) == nullptr) {
      throw std::system_error{errno, std::generic_category(), "cannot make " + in_quotes(name_)};
    }
  }
  ~scratch_folder() {
    std::error_code ignored;
    fs::remove_all(name_, ignored);
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;

  std::string new_file() { return name_ + '/' + std::to_string(++files_) + ".json"; }

 private:
  std::string name_;
  unsigned files_ = 0;
};

std::vector<std::string> recorded(const std::vector<std::string>& words, const std::string& trace) {
#if defined(FILCH_WATCH_NAME)
  std::vector<std::string> all{own_program().string(), "run", "--trace", trace, "--"};
#else
  std::vector<std::string> all{"env", "--", "FILCH_TRACE=" + trace};
#endif
  all.insert(all.end(), words.begin(), words.end());
  return all;
}

}  // namespace

recording_plan plan_recording(const std::vector<std::size_t>& counts, std::size_t cores,
                              std::uint64_t rounds) {
  if (counts.size() < 2)
    throw usage_error{"a report compares two counts: try --threads 1," +
                      std::to_string(std::max<std::size_t>(cores, 2))};
  const auto beyond = std::upper_bound(counts.begin() + 2, counts.end(), cores);
  return {counts.front(), beyond[-1], rounds};
}

std::optional<report::analysis> record_and_compare(const std::vector<std::string>& words,
                                                   const recording_plan& plan, const runner& run,
                                                   report::request& wanted) {
  scratch_folder folder;
  std::array<std::vector<std::pair<seconds, std::string>>, 2> traces;
  for (std::uint64_t round = 0; round < plan.rounds; ++round) {
    for (std::size_t side = 0; side < traces.size(); ++side) {
      const std::string trace = folder.new_file();
      const std::optional<sample> timed =
          run(recorded(words, trace), side == 0 ? plan.few : plan.many);
      if (!timed) return std::nullopt;
      if (!fs::exists(trace)) {
        throw std::runtime_error{in_quotes(words.front()) +
                                 " left no trace to report on: it uses neither filch nor GCC's "
                                 "OpenMP. A Rayon program must be built with filch's rayon-core"};
      }
      traces[side].emplace_back(timed->wall, trace);
    }
  }
  std::vector<std::string> medians;
  for (auto& each : traces) {
    std::ranges::sort(each);
    medians.push_back(each[(each.size() - 1) / 2].second);
  }
  return wanted.analyse(medians, fs::path{words.front()}.filename().string());
}

}  // namespace cli::sweep
