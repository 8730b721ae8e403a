#include "scan/tally.hpp"

#include <algorithm>
#include <iterator>

namespace cli::scan {
namespace {

std::pair<std::uint64_t, std::uint64_t> weight(sizes bytes, const request& asked) {
  return asked.by_apparent_size ? std::pair{bytes.apparent, bytes.disk}
                                : std::pair{bytes.disk, bytes.apparent};
}

std::string_view extension_of(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  const bool has_one = dot != std::string_view::npos && dot > 0 && dot + 1 < name.size();
  return has_one ? name.substr(dot) : std::string_view{};
}

template <class T>
void append(std::vector<T>& to, std::vector<T>& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

std::size_t hard_links::hash::operator()(identity id) const noexcept {
  return static_cast<std::size_t>(id.inode + id.device * 0x9e3779b97f4a7c15);
}

bool hard_links::add(const node_ptr& parent, std::string_view name, const status& found) {
  // Neighbouring inodes mostly go to one thread, so they share a shard and it stays in that cache.
  shard& part = shards_[hash{}(found.id) / 1024 % shards_.size()];
  const std::lock_guard lock{part.mutex};
  const auto [at, is_new] = part.files.try_emplace(found.id);
  std::unique_ptr<first_name>& first = at->second;
  if (keep_names_ && (is_new || precedes(*parent, name, *first->where.parent, first->where.name))) {
    first = std::make_unique<first_name>(first_name{{parent, std::string{name}}, found});
  }
  return is_new;
}

void hard_links::for_each_name(const std::function<void(const first_name&)>& use) const {
  if (!keep_names_) return;
  for (const shard& part : shards_) {
    for (const auto& [id, first] : part.files) use(*first);
  }
}

bool ranking::outranks(const node& parent, std::string_view name, sizes bytes,
                       const entry& other) const {
  if (bytes != other.bytes) return weight(bytes, asked_) > weight(other.bytes, asked_);
  return precedes(parent, name, *other.where.parent, other.where.name);
}

auto ranking::order() const {
  return [this](const entry& a, const entry& b) {
    return outranks(*a.where.parent, a.where.name, a.bytes, b);
  };
}

void ranking::offer(const node_ptr& parent, std::string_view name, sizes bytes) {
  if (heap_.size() == asked_.top) {
    if (heap_.empty() || !outranks(*parent, name, bytes, heap_.front())) return;
    std::pop_heap(heap_.begin(), heap_.end(), order());
    heap_.pop_back();
  }
  heap_.push_back({{parent, std::string{name}}, bytes});
  std::push_heap(heap_.begin(), heap_.end(), order());
}

void ranking::merge(const ranking& other) {
  for (const entry& each : other.heap_) offer(each.where.parent, each.where.name, each.bytes);
}

std::vector<ranked> ranking::sorted() && {
  std::sort_heap(heap_.begin(), heap_.end(), order());
  std::vector<ranked> list;
  list.reserve(heap_.size());
  for (const entry& each : heap_) {
    list.push_back({path_of(*each.where.parent, each.where.name), each.bytes});
  }
  return list;
}

void tally::count(kind type) {
  sum_.directories += type == kind::directory ? 1 : 0;
  sum_.files += type == kind::file ? 1 : 0;
  sum_.symlinks += type == kind::symlink ? 1 : 0;
  sum_.other += type == kind::other ? 1 : 0;
}

void tally::add_directory(const node_ptr& place, sizes bytes) {
  count(kind::directory);
  if (asked_.count_only) return;
  sum_.bytes += bytes;
  if (!wants_sizes()) return;
  if (asked_.top > 0 || place->depth - 1 <= asked_.depth) {
    directories_.push_back(place);
  } else {
    place->sized = place->parent->sized;
  }
  add_contents(*place, bytes);
}

void tally::add_contents(node& place, sizes bytes) {
  if (contents_.empty() || contents_.back().first != place.sized)
    contents_.emplace_back(place.sized, sizes{});
  contents_.back().second += bytes;
}

void tally::add(const node_ptr& parent, std::string_view name, const status& found) {
  count(found.type);
  if (asked_.by_extension && found.type == kind::file) ++total_for(name).files;
  if (asked_.count_only) return;
  if (!found.has_other_names) {
    sum_.bytes += found.bytes;
    rank(parent, name, found);
  } else if (links_.add(parent, name, found)) {
    sum_.bytes += found.bytes;
  }
}

void tally::fail(const node_ptr& parent, std::string_view name, std::error_code cause) {
  failures_.emplace_back(location{parent, std::string{name}}, cause);
}

void tally::skip_loop(const node_ptr& place, const node& ancestor) {
  loops_.emplace_back(location{place->parent, place->name}, &ancestor);
}

void tally::rank(const node_ptr& parent, std::string_view name, const status& found) {
  if (asked_.by_extension && found.type == kind::file) total_for(name).bytes += found.bytes;
  if (!wants_sizes()) return;
  if (found.type == kind::file) largest_.offer(parent, name, found.bytes);
  if (parent->depth == 0) file_roots_.push_back({std::string{name}, found.bytes});
  add_contents(*parent, found.bytes);
}

extension_total& tally::total_for(std::string_view name) {
  const std::string_view extension = extension_of(last_part(name));
  const auto at = extensions_.find(extension);
  return at != extensions_.end() ? at->second : extensions_[std::string{extension}];
}

void tally::merge(tally&& other) {
  sum_.directories += other.sum_.directories;
  sum_.files += other.sum_.files;
  sum_.symlinks += other.sum_.symlinks;
  sum_.other += other.sum_.other;
  sum_.bytes += other.sum_.bytes;
  append(failures_, other.failures_);
  append(loops_, other.loops_);
  largest_.merge(other.largest_);
  append(directories_, other.directories_);
  append(contents_, other.contents_);
  append(file_roots_, other.file_roots_);
  for (const auto& [extension, total] : other.extensions_) {
    extension_total& mine = extensions_[extension];
    mine.files += total.files;
    mine.bytes += total.bytes;
  }
}

void tally::add_up_directories() {
  for (const auto& [place, bytes] : contents_) place->total += bytes;
  std::sort(directories_.begin(), directories_.end(),
            [](const node_ptr& a, const node_ptr& b) { return a->depth > b->depth; });
  for (const node_ptr& place : directories_) place->parent->total += place->total;
}

std::vector<ranked> tally::largest_directories() const {
  ranking largest{asked_};
  for (const node_ptr& place : directories_)
    largest.offer(place->parent, place->name, place->total);
  return std::move(largest).sorted();
}

std::vector<branch> tally::tree() const {
  if (!asked_.depth) return {};
  struct twig {
    const node* place;  // null for a file
    std::string_view name;
    sizes bytes;
  };
  std::unordered_map<const node*, std::vector<twig>> below;  // The roots are below null.
  for (const ranked& each : file_roots_) below[nullptr].push_back({nullptr, each.path, each.bytes});
  for (const node_ptr& each : directories_) {
    if (each->depth - 1 > *asked_.depth) continue;
    below[each->depth == 1 ? nullptr : each->parent.get()].push_back(
        {each.get(), each->name, each->total});
  }

  // A stack of its own, since a tree may be of any depth. The next to be listed is on top.
  std::vector<twig> waiting;
  const auto open = [&](const node* place) {
    std::vector<twig>& twigs = below[place];
    std::sort(twigs.begin(), twigs.end(), [this](const twig& a, const twig& b) {
      return a.bytes != b.bytes ? weight(a.bytes, asked_) < weight(b.bytes, asked_)
                                : a.name > b.name;
    });
    append(waiting, twigs);
  };
  std::vector<branch> lines;
  for (open(nullptr); !waiting.empty();) {
    const auto [place, name, bytes] = waiting.back();
    waiting.pop_back();
    if (place == nullptr) {
      lines.push_back({std::string{name}, 0, bytes});
    } else {
      lines.push_back({path_of(*place->parent, name), place->depth - 1, bytes});
      open(place);
    }
  }
  return lines;
}

result tally::finish() && {
  links_.for_each_name([this](const hard_links::first_name& first) {
    rank(first.where.parent, first.where.name, first.found);
  });
  add_up_directories();
  result all{sum_, std::move(largest_).sorted(), largest_directories(), {}, {}, false, tree()};

  for (const auto& [extension, total] : extensions_) {
    all.extensions.push_back({extension, total.files, total.bytes});
  }
  std::sort(all.extensions.begin(), all.extensions.end(),
            [this](const extension_total& a, const extension_total& b) {
              if (a.bytes != b.bytes) return weight(a.bytes, asked_) > weight(b.bytes, asked_);
              return a.files != b.files ? a.files > b.files : a.extension < b.extension;
            });

  std::sort(failures_.begin(), failures_.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  for (const auto& [where, cause] : failures_) {
    all.failures.push_back({path_of(*where.parent, where.name), cause});
  }
  all.failures.erase(std::unique(all.failures.begin(), all.failures.end()), all.failures.end());

  std::sort(loops_.begin(), loops_.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  for (const auto& [where, ancestor] : loops_) {
    all.loops.push_back(
        {path_of(*where.parent, where.name), path_of(*ancestor->parent, ancestor->name)});
  }
  return all;
}

}  // namespace cli::scan
