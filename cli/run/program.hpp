// What a program's file says about whether filch can be its OpenMP runtime.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cli::run {

struct linkage {
  bool is_static = false;
  bool is_foreign = false;  ///< It has another word size than filch.
  std::vector<std::string> libraries;

  bool needs(const std::string& prefix) const;
};

/// Nothing is known of a script, or of a file that cannot be read.
linkage linkage_of(const std::filesystem::path& program);

}  // namespace cli::run
