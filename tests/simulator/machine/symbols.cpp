#include "machine/symbols.hpp"

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <map>
#include <sstream>

namespace sim {
namespace {

constexpr int most_frames = 3;

std::string output_of(const std::string& command) {
  std::string text;
  std::FILE* const output = popen(command.c_str(), "r");
  if (output == nullptr) return text;
  for (int next = 0; (next = std::fgetc(output)) != EOF;) text += static_cast<char>(next);
  pclose(output);
  return text;
}

// "void filch::detail::thief::steal<int>(worker&)" becomes "steal".
std::string bare_name(const std::string& signature) {
  std::string name;
  int depth = 0;
  for (const char each : signature) {
    if (each == '<' || each == '(') ++depth;
    if (depth == 0) name += each;
    if ((each == '>' || each == ')') && depth > 0) --depth;
  }
  if (name.ends_with(" const")) name.erase(name.rfind(' '));
  return name.substr(name.find_last_of(": ") + 1);
}

std::string look_up(const void* site) {
  std::ostringstream command;
  command << "addr2line --functions --demangle --inlines --exe /proc/" << getpid() << "/exe "
          << std::hex << reinterpret_cast<std::uintptr_t>(site) - 1;
  std::istringstream frames(output_of(command.str()));
  std::string text;
  std::string in_system_header = "unknown";
  int shown = 0;
  for (std::string function, place;
       shown < most_frames && std::getline(frames, function) && std::getline(frames, place);) {
    const std::string file = place.substr(place.rfind('/') + 1);
    const std::string frame = bare_name(function) + " (" + file.substr(0, file.find(' ')) + ")";
    if (place.starts_with("/usr/")) {
      in_system_header = frame;
    } else {
      text.append(shown++ == 0 ? "" : " < ").append(frame);
    }
  }
  return shown != 0 ? text : in_system_header;
}

}  // namespace

std::string describe_code(const void* site) {
  static std::map<const void*, std::string> known;
  std::string& text = known[site];
  if (text.empty()) text = look_up(site);
  return text;
}

}  // namespace sim
