#include "common/json.hpp"

#include <nlohmann/json.hpp>

namespace cli {
namespace {

using library_json = nlohmann::ordered_json;

struct converter {
  library_json operator()(const auto& plain) const { return plain; }
  library_json operator()(const json::array& items) const {
    auto converted = library_json::array();
    for (const json& item : items) converted.push_back(std::visit(*this, item.value));
    return converted;
  }
  library_json operator()(const json::object& members) const {
    auto converted = library_json::object();
    for (const auto& [key, member] : members) converted[key] = std::visit(*this, member.value);
    return converted;
  }
};

}  // namespace

json::json(std::nullptr_t) {}
json::json(bool truth) : value{truth} {}
json::json(double number) : value{number} {}
json::json(const char* text) : value{std::string{text}} {}
json::json(std::string text) : value{std::move(text)} {}
json::json(array items) : value{std::move(items)} {}
json::json(object members) : value{std::move(members)} {}

std::string json_text(const json& document, int indent) {
  constexpr bool only_ascii = true;
  return std::visit(converter{}, document.value)
      .dump(indent, ' ', only_ascii, library_json::error_handler_t::replace);
}

}  // namespace cli
