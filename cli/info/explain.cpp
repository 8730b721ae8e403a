#include "info/explain.hpp"

#include <optional>

#include "common/cores.hpp"
#include "common/json.hpp"
#include "common/text.hpp"

namespace cli::info {
namespace {

using filch::size_source;

struct source_names {
  const char* key;
  const char* reason;
};

source_names names_of(size_source source) {
  if (source == size_source::environment) return {"environment", "FILCH_THREADS says so"};
  if (source == size_source::quota) return {"quota", "the cgroup quota allows no more"};
  return {"affinity", "one for each CPU in the affinity mask"};
}

std::string variable_text(const filch::pool_sizing& sizing, const char* variable) {
  if (sizing.environment) return std::to_string(*sizing.environment);
  if (variable == nullptr || *variable == '\0') return "not set";
  return printable(in_quotes(variable)) + ", ignored: not a whole number from 1 to " +
         std::to_string(filch::max_pool_size);
}

json or_null(std::optional<std::size_t> number) { return number ? json{*number} : json{}; }

}  // namespace

std::string as_text(const filch::pool_sizing& sizing, const char* variable) {
  std::string text = "Pool size: " + counted(sizing.threads, "thread") + " (" +
                     names_of(sizing.decided_by).reason + ")\n\n";
  const auto line = [&](size_source source, const char* name, const std::string& value) {
    text.append(name).append(value).append(source == sizing.decided_by ? "  <- decides\n" : "\n");
  };
  line(size_source::affinity, "  affinity mask  ", counted(sizing.affinity, "CPU"));
  line(size_source::quota, "  cgroup quota   ",
       sizing.quota ? counted(*sizing.quota, "CPU") + ", rounded up" : "none");
  line(size_source::environment, "  FILCH_THREADS  ", variable_text(sizing, variable));
  if (const std::size_t cores = usable_cores(sizing); sizing.threads > cores) {
    text += "\nThat is more than the " + counted(cores, "CPU") +
            " that this process may use, so threads will take turns.\n";
  }
  return text;
}

std::string as_json(const filch::pool_sizing& sizing) {
  return json_text(json::object{{"threads", sizing.threads},
                                {"decided_by", names_of(sizing.decided_by).key},
                                {"affinity", sizing.affinity},
                                {"quota", or_null(sizing.quota)},
                                {"environment", or_null(sizing.environment)}}) +
         '\n';
}

}  // namespace cli::info
