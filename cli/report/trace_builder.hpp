// Turning the records of a trace file into tables, and checking that they make sense.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "report/json_records.hpp"
#include "report/read_trace.hpp"
#include "report/trace.hpp"

namespace cli::report {

/// Its message reads on from the name of the file.
struct bad_trace : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// For JSON that some other program wrote.
bad_trace foreign_trace();

/// Takes members in any order, since tools that save JSON again may sort them. Throws bad_trace.
class trace_builder final : public json_visitor {
 public:
  explicit trace_builder(timeline bars) : bars_{bars} {}

  void scalar(const json_field& value) override;
  void element(std::string_view path, const json_record& record) override;

  /// Whether anything so far has shown that filch wrote the file.
  bool is_recognized() const { return recognized_; }

  trace finish();

 private:
  struct track {
    std::vector<bar> bars;
    std::uint64_t steals = 0;
  };

  struct arrow {
    nanoseconds made = 0;
    nanoseconds taken = 0;
    std::uint64_t from = 0;  // a tid, or 0 if this end has not been seen
    std::uint64_t to = 0;
  };

  void add_event(const json_record& record);
  void add_bar(const json_record& record);
  void add_steal_end(const json_record& record, bool is_thief);
  void add_row(std::string_view path, const json_record& record);
  void add_strand(const json_record& record);
  void read_header();
  void check_references() const;
  void forget_later_members();

  timeline bars_;
  bool recognized_ = false;
  bool has_version_ = false;
  // Sorted keys put the tables before the version, and what looks like damage may be a newer form.
  std::string early_damage_;
  trace trace_;
  json_record header_;
  std::uint64_t events_ = 0;
  nanoseconds total_length_ = 0;
  std::map<std::uint64_t, track> tracks_;  // by tid
  std::map<std::string, arrow> arrows_;    // by id
  std::map<std::tuple<row, std::string, std::string>, std::uint32_t>
      labels_;  // site, category, name
};

}  // namespace cli::report
