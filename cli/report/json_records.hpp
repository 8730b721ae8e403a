// Streaming a JSON object whose bulk lies in long arrays, one element at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cli::report {

struct json_field {
  enum class type : std::uint8_t { number, text, list, other };

  std::string key;  // empty in an array; "outer.inner" for a member of a member
  type is = type::other;
  double number = 0;
  std::string text;
  std::vector<double> list;  // NaN for each element that is no number
};

/// An object or an array, flattened. Its storage is reused for the next.
class json_record {
 public:
  std::size_t size() const { return size_; }
  bool is_full() const { return size_ == most_fields; }
  const json_field& operator[](std::size_t index) const { return fields_[index]; }
  const json_field* find(std::string_view key) const;

  void clear() { size_ = 0; }
  json_field& back() { return fields_[size_ - 1]; }
  json_field& add(std::string_view key, json_field::type is);

 private:
  static constexpr std::size_t most_fields = 1024;

  std::vector<json_field> fields_;
  std::size_t size_ = 0;
};

/// Paths join the keys that lead from the top with dots.
class json_visitor {
 public:
  virtual ~json_visitor() = default;
  /// A value that is in no array. Its key is its path.
  virtual void scalar(const json_field& value) = 0;
  /// One element of the array at `path`.
  virtual void element(std::string_view path, const json_record& record) = 0;
};

struct json_error : std::runtime_error {
  json_error(const std::string& what, std::size_t at, bool ended)
      : std::runtime_error{what}, byte{at}, at_end{ended} {}

  std::size_t byte;
  bool at_end;  // the input ran out
};

/// Throws json_error, or what the visitor throws. Memory follows the largest element.
void visit_json(std::istream& input, json_visitor& visitor);

}  // namespace cli::report
