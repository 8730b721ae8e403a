#include "info/command.hpp"

#include <cstdlib>
#include <iostream>
#include <memory>

#include "info/explain.hpp"

namespace cli::info {

command describe() {
  const auto json = std::make_shared<bool>(false);
  return {"info",
          "Say how many threads a pool gets here, and why",
          {{"--json", json.get(), "", "Print JSON"}},
          [json] {
            const filch::pool_sizing sizing = filch::default_size();
            std::cout << (*json ? as_json(sizing) : as_text(sizing, std::getenv("FILCH_THREADS")));
            return EXIT_SUCCESS;
          }};
}

}  // namespace cli::info
