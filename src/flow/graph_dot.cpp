// A graph in Graphviz's DOT language.
#include "flow/graph_state.hpp"

namespace filch::detail {
namespace {

// Graphviz refuses a string with 16 KiB on one line.
constexpr std::size_t longest_dot_line = 4096;

// Within quotes, Graphviz gives a meaning to a quote, a backslash and an HTML entity.
void append_dot_label(std::string& out, std::string_view text) {
  out += "label=\"";
  std::size_t line_start = out.size();
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    const bool starts_character = (byte & 0xc0) != 0x80;
    if (out.size() - line_start >= longest_dot_line && starts_character) {
      out += "\\\n";
      line_start = out.size();
    }
    if (each == '"' || each == '\\') {
      out += {'\\', each};
    } else if (each == '&') {
      out += "&amp;";
    } else if (each == '\n') {
      out += "\\n";
    } else {
      out += byte < ' ' || byte == 0x7f ? '?' : each;
    }
  }
  out += '"';
}

}  // namespace

// Inner graphs are written where their nodes stand, by a search that keeps its own stack.
void graph_state::write_dot(std::string& out) const {
  struct level {
    const graph_state* graph;
    std::size_t first_id;
    std::vector<std::size_t> numbers{};  // of the nodes written so far, not counting removed ones
    std::size_t next_number = 0;
  };
  std::size_t next_id = size();
  for (std::vector<level> path{{this, 0}}; !path.empty();) {
    level& now = path.back();
    const auto append_id = [&](const char* before, const graph_node& node) {
      out.append(before).append(std::to_string(now.first_id + now.numbers[node.index]));
    };
    const auto append_edge = [&](const graph_node& from, const graph_node& to, std::size_t rank) {
      append_id("  n", from);
      append_id(" -> n", to);
      if (from.kind == node_kind::condition) {
        out.append(" [label=").append(std::to_string(rank)).append(", style=dashed]");
      }
      out += ";\n";
    };
    if (now.numbers.size() == now.graph->nodes_.size()) {
      each_distinct_edge(now.graph->nodes_, append_edge);
      path.pop_back();
      if (!path.empty()) out += "  }\n";
      continue;
    }
    const graph_node& node = *now.graph->nodes_[now.numbers.size()];
    now.numbers.push_back(now.next_number);
    if (node.kind == node_kind::removed) continue;
    const bool is_nested = node.kind == node_kind::nested;
    if (is_nested) append_id("  subgraph cluster_", node), out += " {\n";
    append_id("  n", node);
    out += " [";
    append_dot_label(out, now.graph->label_of(node, now.next_number++));
    if (node.kind == node_kind::condition) out += ", shape=diamond";
    out += is_nested ? ", shape=box3d];\n" : "];\n";
    if (!is_nested) continue;
    const graph_state& inner = *static_cast<const nested_graph*>(node.callable)->inner;
    path.push_back({&inner, std::exchange(next_id, next_id + inner.size())});
  }
}

}  // namespace filch::detail
