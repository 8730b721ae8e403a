#include "report/json_records.hpp"

#include <limits>
#include <nlohmann/json.hpp>

namespace cli::report {
namespace {

using json = nlohmann::json;
using type = json_field::type;

constexpr std::size_t deepest = 64;
// Each field copies the keys above it, so longer ones are cut. None that is looked for is so long.
constexpr std::size_t longest_key = 64;

class flattener final : public json::json_sax_t {
 public:
  flattener(std::istream& input, json_visitor& visitor) : input_{input}, visitor_{visitor} {}

  bool null() override { return value(type::other); }
  bool boolean(bool /*truth*/) override { return value(type::other); }
  bool binary(binary_t& /*bytes*/) override { return value(type::other); }
  bool string(string_t& text) override { return value(type::text, 0, text); }
  bool number_integer(number_integer_t n) override {
    return value(type::number, static_cast<double>(n));
  }
  bool number_unsigned(number_unsigned_t n) override {
    return value(type::number, static_cast<double>(n));
  }
  bool number_float(number_float_t n, const string_t& /*text*/) override {
    return value(type::number, n);
  }

  bool key(string_t& name) override {
    const std::size_t start = open_.back();
    path_.resize(start);
    if (start != record_path_) path_ += '.';
    path_.append(name, 0, longest_key);
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (list_ != 0) value(type::other);
    return enter();
  }

  bool start_array(std::size_t /*size*/) override {
    if (table_ == 0) {
      table_ = open_.size() + 1;
      record_path_ = path_.size();
    } else if (open_.size() > table_) {
      value(type::list);
      if (list_ == 0) list_ = open_.size() + 1;
    }
    return enter();
  }

  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    const bool ended = input_.rdbuf()->sgetc() == std::istream::traits_type::eof();
    throw json_error{"it is not valid UTF-8 JSON", byte, ended && !open_.empty()};
  }

 private:
  bool enter() {
    if (open_.size() == deepest) throw json_error{"it nests too deeply", 0, false};
    open_.push_back(path_.size());
    return true;
  }

  bool leave() {
    path_.resize(open_.back());
    if (open_.size() == list_) list_ = 0;
    if (open_.size() == table_) table_ = record_path_ = 0;
    open_.pop_back();
    deliver_if_whole();
    return true;
  }

  bool value(type is, double number = 0, std::string_view text = {}) {
    if (list_ != 0) {
      record_.back().list.push_back(is == type::number ? number
                                                       : std::numeric_limits<double>::quiet_NaN());
      return true;
    }
    if (record_.is_full()) throw json_error{"an element has too many members", 0, false};
    json_field& field = record_.add(std::string_view{path_}.substr(record_path_), is);
    field.number = number;
    field.text = text;
    if (table_ == 0) {
      visitor_.scalar(field);
      record_.clear();
    }
    deliver_if_whole();
    return true;
  }

  void deliver_if_whole() {
    if (table_ == 0 || open_.size() != table_) return;
    visitor_.element(path_, record_);
    record_.clear();
  }

  std::istream& input_;
  json_visitor& visitor_;
  std::string path_;
  std::vector<std::size_t> open_;  // the length of the path at each open object or array
  std::size_t table_ = 0;          // the depth of the outermost open array, or 0
  std::size_t list_ = 0;           // the depth of the open array in a record, or 0
  std::size_t record_path_ = 0;    // where the keys inside a record start in the path
  json_record record_;
};

}  // namespace

const json_field* json_record::find(std::string_view key) const {
  for (std::size_t i = 0; i < size_; ++i) {
    if (fields_[i].key == key) return &fields_[i];
  }
  return nullptr;
}

json_field& json_record::add(std::string_view key, json_field::type is) {
  if (size_ == fields_.size()) fields_.emplace_back();
  json_field& field = fields_[size_++];
  field.key = key;
  field.is = is;
  field.list.clear();
  return field;
}

void visit_json(std::istream& input, json_visitor& visitor) {
  flattener events{input, visitor};
  json::sax_parse(input, &events);
}

}  // namespace cli::report
