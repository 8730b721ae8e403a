// A small build system. Rules make pages from other pages, and after an edit only the rules that
// depend on it run again. With --dot it prints the graph, for Graphviz.
#include <algorithm>
#include <cstdio>
#include <filch/graph.hpp>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

using texts = std::vector<std::string_view>;

class project {
 public:
  // Adds a source, or edits one.
  void write(const std::string& name, std::string text) {
    auto [entry, is_new] = files_.try_emplace(name);
    file& source = entry->second;
    if (is_new) source.maker = graph_.add(name, [] {});
    source.text = std::move(text);
    source.maker.mark_changed();
  }

  void rule(const std::string& name, const std::vector<std::string>& inputs,
            std::string (*recipe)(const texts&)) {
    std::vector<const file*> needs;
    needs.reserve(inputs.size());
    for (const std::string& input : inputs) needs.push_back(&files_.at(input));
    file& target = files_[name];
    // No lock is needed: a node sees all that its predecessors wrote.
    target.maker = graph_.add(name, [&target, needs, recipe] {
      texts contents;
      for (const file* input : needs) contents.emplace_back(input->text);
      target.text = recipe(contents);
      target.is_fresh = true;
    });
    for (const file* input : needs) input->maker.precede(target.maker);
  }

  // Returns the names of the files that were made.
  std::string build() {
    graph_.run_changed();
    std::string made;
    for (auto& [name, one] : files_) {
      if (std::exchange(one.is_fresh, false)) made += ' ' + name;
    }
    return made;
  }

  const std::string& read(const std::string& name) const { return files_.at(name).text; }
  std::string to_dot() const { return graph_.to_dot(); }

 private:
  struct file {
    std::string text;
    filch::graph::node maker;
    bool is_fresh = false;
  };

  std::map<std::string, file> files_;
  filch::graph graph_;
};

// Puts a text in the place of the @ in a layout.
std::string render(const texts& inputs) {
  std::string page(inputs[0]);
  return page.replace(page.find('@'), 1, inputs[1]);
}

std::string commonest_word(const texts& inputs) {
  std::map<std::string, int> counts;
  for (const std::string_view text : inputs) {
    std::istringstream words{std::string(text)};
    for (std::string word; words >> word;) ++counts[word];
  }
  return std::ranges::max_element(counts, {}, [](auto& entry) { return entry.second; })->first;
}

std::string concatenate(const texts& inputs) {
  std::string all;
  for (const std::string_view text : inputs) all += text;
  return all;
}

}  // namespace

int main(int argc, char** argv) {
  project site;
  site.write("layout", "<p>@</p>");
  site.write("home.txt", "steal work");
  site.write("news.txt", "work is done");
  site.rule("home.html", {"layout", "home.txt"}, render);
  site.rule("news.html", {"layout", "news.txt"}, render);
  site.rule("keyword", {"home.txt", "news.txt"}, commonest_word);
  site.rule("site", {"home.html", "news.html", "keyword"}, concatenate);

  if (argc == 2 && std::string_view(argv[1]) == "--dot") {
    std::fputs(site.to_dot().c_str(), stdout);
    return 0;
  }
  const auto build = [&](const char* why) {
    const std::string made = site.build();
    std::printf("%s:%s\n  %s\n", why, made.c_str(), site.read("site").c_str());
  };
  build("first build");
  build("no change");
  site.write("news.txt", "steal more");
  build("new news");
  site.write("layout", "<b>@</b>");
  build("new layout");
}
