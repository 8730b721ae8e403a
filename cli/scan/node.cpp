#include "scan/node.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace cli::scan {
namespace {

const node* skip_for_child_of(const node& parent) {
  const node& once = *parent.skip;
  const node& twice = *once.skip;
  return parent.depth - once.depth == once.depth - twice.depth ? &twice : &parent;
}

const node& ancestor_at(std::size_t depth, const node& start) {
  const node* at = &start;
  while (at->depth > depth) at = at->skip->depth >= depth ? at->skip : at->parent.get();
  return *at;
}

constexpr std::size_t identity_bits = 128;

/// The first bit in which two identities differ, or `identity_bits`. The inode's low bits come
/// first, since they vary most.
std::size_t first_difference(identity a, identity b) {
  const int in_inode = std::countr_zero(a.inode ^ b.inode);
  return static_cast<std::size_t>(in_inode < 64 ? in_inode
                                                : 64 + std::countr_zero(a.device ^ b.device));
}

}  // namespace

node::node(node_ptr above, std::string own_name)
    : parent{std::move(above)},
      name{std::move(own_name)},
      depth{parent ? parent->depth + 1 : 0},
      skip{parent ? skip_for_child_of(*parent) : this} {}

node::~node() {
  // The outermost destructor lets go of one ancestor at a time, and each hands it the next.
  thread_local node_ptr* next = nullptr;
  if (next != nullptr) {
    *next = std::move(parent);
    return;
  }
  next = &parent;
  while (parent) std::exchange(parent, nullptr).reset();
  next = nullptr;
}

// Comparing with every ancestor would make a deep tree quadratic. So the ancestors form a binary
// trie of identities, which each node sees from its own leaf: `first_differing[n]` is the nearest
// ancestor whose identity first differs from the node's in bit n. Each step of the search matches
// more bits than the last, and the entries that it passes are those of the new node.
const node* identify(node& place, identity id) {
  place.id = id;
  std::vector<const node*>& own = place.first_differing;
  for (const node* at = place.parent.get(); at != nullptr && at->id;) {
    const std::vector<const node*>& theirs = at->first_differing;
    const std::size_t bit = first_difference(id, *at->id);
    while (own.size() < std::min(bit, theirs.size())) own.push_back(theirs[own.size()]);
    // Some file systems have no inode numbers, and give 0 for all.
    if (bit == identity_bits) return id.inode != 0 ? at : nullptr;
    own.resize(bit + 1);
    own[bit] = at;
    at = bit < theirs.size() ? theirs[bit] : nullptr;
  }
  return nullptr;
}

const node& common_ancestor(const node& a, const node& b) {
  const node* left = &ancestor_at(b.depth, a);
  const node* right = &ancestor_at(a.depth, b);
  while (left != right) {
    const bool far = left->skip != right->skip;
    left = far ? left->skip : left->parent.get();
    right = far ? right->skip : right->parent.get();
  }
  return *left;
}

bool contains(const node& above, const node& below) {
  return &ancestor_at(above.depth, below) == &above;
}

bool precedes(const node& a, std::string_view name_in_a, const node& b,
              std::string_view name_in_b) {
  const node& fork = common_ancestor(a, b);
  const std::string_view left = &a == &fork ? name_in_a : ancestor_at(fork.depth + 1, a).name;
  const std::string_view right = &b == &fork ? name_in_b : ancestor_at(fork.depth + 1, b).name;
  return left != right ? left < right : a.depth < b.depth;
}

std::string path_of(const node& parent, std::string_view name) {
  std::vector<std::string_view> parts{name};
  for (const node* at = &parent; at->parent; at = at->parent.get()) parts.emplace_back(at->name);
  std::string path;
  std::for_each(parts.rbegin(), parts.rend(), [&](std::string_view part) {
    if (!last_part(path).empty()) path += '/';
    path += part;
  });
  return path;
}

std::string_view last_part(std::string_view path) {
  return path.substr(path.find_last_of(separators) + 1);
}

}  // namespace cli::scan
