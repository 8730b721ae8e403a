// Getting a trace out of a file, and saying what is wrong with a file that holds none.
#include "report/read_trace.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <istream>
#include <memory>
#include <stdexcept>
#include <streambuf>
#include <system_error>

#include "common/text.hpp"
#include "report/json_records.hpp"
#include "report/trace_builder.hpp"

namespace cli::report {
namespace {

namespace fs = std::filesystem;

// A trace names its format in its first lines, so a large foreign file need not be read through.
constexpr std::uint64_t longest_preamble = 1 << 20;

[[noreturn]] void too_large() {
  throw bad_trace{"is too large: the limit is " + std::to_string(largest_trace >> 30) +
                  " GiB. Record a shorter run or a region"};
}

[[noreturn]] void truncated(std::uint64_t size) {
  throw bad_trace{"is truncated: it breaks off after " + counted(size, "byte") +
                  ". Was the program killed, or the disk full?"};
}

/// Spares reading a large file through only to find that it has no end.
void check_end(const std::string& path) {
  std::string tail(64, ' ');
  const auto size = static_cast<std::streamsize>(tail.size());
  std::ifstream{path, std::ios::binary}.seekg(-size, std::ios::end).read(tail.data(), size);
  const std::size_t last = tail.find_last_not_of(" \t\r\n");
  if (last != std::string::npos && tail[last] != '}') truncated(fs::file_size(path));
}

/// Feeds the parser, and holds a pipe to the same limits as a file.
class limited_input final : public std::streambuf {
 public:
  limited_input(const std::string& path, const trace_builder& builder)
      : file_{std::fopen(path.c_str(), "rb")}, path_{path}, builder_{builder} {
    if (!file_) throw std::system_error{errno, std::generic_category()};
    if (fs::is_regular_file(path) && fs::file_size(path) > largest_trace) too_large();
  }

  std::uint64_t bytes_read() const { return read_; }

 private:
  struct closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  int_type underflow() override {
    if (read_ == longest_preamble) {
      if (!builder_.is_recognized()) throw foreign_trace();
      if (fs::is_regular_file(path_)) check_end(path_);
    }
    const std::size_t size = std::fread(buffer_.data(), 1, buffer_.size(), file_.get());
    if (std::ferror(file_.get()) != 0) throw std::system_error{errno, std::generic_category()};
    read_ += size;
    if (read_ > largest_trace) too_large();
    setg(buffer_.data(), buffer_.data(), buffer_.data() + size);
    return size == 0 ? traits_type::eof() : traits_type::to_int_type(buffer_.front());
  }

  std::unique_ptr<std::FILE, closer> file_;
  std::string path_;
  const trace_builder& builder_;
  std::array<char, longest_preamble / 16> buffer_{};
  std::uint64_t read_ = 0;
};

trace parse(const std::string& path, timeline bars) {
  trace_builder builder{bars};
  limited_input bytes{path, builder};
  std::istream input{&bytes};
  try {
    visit_json(input, builder);
  } catch (const json_error& error) {
    if (bytes.bytes_read() == 0) throw bad_trace{"is empty. Did the program exit normally?"};
    if (error.at_end) truncated(bytes.bytes_read());
    if (!builder.is_recognized()) {
      throw bad_trace{std::string{"is not a filch trace: "} + error.what()};
    }
    throw bad_trace{std::string{"is damaged: "} + error.what() +
                    (error.byte != 0 ? " at byte " + std::to_string(error.byte) : "")};
  }
  trace recorded = builder.finish();
  if (recorded.program.empty()) recorded.program = fs::path{path}.filename();
  return recorded;
}

}  // namespace

trace read_trace(const std::string& path, timeline bars) {
  try {
    return parse(path, bars);
  } catch (const bad_trace& error) {
    throw std::runtime_error{in_quotes(path) + " " + error.what()};
  } catch (const std::system_error& error) {
    throw std::runtime_error{"cannot read " + in_quotes(path) + ": " + error.code().message()};
  }
}

}  // namespace cli::report
