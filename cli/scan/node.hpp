// The part of the tree that the scan still needs: each pending directory, and its ancestors.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scan/directory.hpp"
#include "scan/exclusions.hpp"

namespace cli::scan {

struct node;
using node_ptr = std::shared_ptr<node>;

/// A directory. The one node with no parent is the current directory, and the names of its
/// children are the roots as typed.
struct node {
  node(node_ptr above, std::string own_name);
  /// Takes no stack, however many ancestors go with it.
  ~node();
  node(const node&) = delete;
  node& operator=(const node&) = delete;

  node_ptr parent;
  const std::string name;
  const std::size_t depth;
  /// An ancestor, chosen so that any other is a logarithmic number of steps away (Myers, 1983).
  const node* const skip;

  // Written by the thread that first opens it, before any other job knows of it.
  std::optional<identity> id;
  std::weak_ptr<directory> opened;
  std::uint64_t root_device = 0;
  exclusions::progress in_patterns;
  /// The ancestors, by identity. See `identify`.
  std::vector<const node*> first_differing;

  /// The nearest at or above it whose size is wanted. Written by the thread that counts it.
  node* sized = this;
  /// Everything at or below it, if its size is wanted. Written after the walk.
  sizes total;
};

/// An entry of any kind.
struct location {
  node_ptr parent;
  std::string name;
};

/// Gives `place` its identity, once its parent has one. Returns the ancestor that has the same, if
/// there is one: a bind mount, say, has then led the walk round in a loop.
const node* identify(node& place, identity id);

/// The deepest node that is, or is above, both.
const node& common_ancestor(const node& a, const node& b);

/// Whether `above` is `below` or an ancestor of it.
bool contains(const node& above, const node& below);

/// The order of paths, part by part, without spelling them out.
bool precedes(const node& a, std::string_view name_in_a, const node& b, std::string_view name_in_b);

inline bool operator<(const location& a, const location& b) {
  return precedes(*a.parent, a.name, *b.parent, b.name);
}

std::string path_of(const node& parent, std::string_view name);

/// What follows the last separator.
std::string_view last_part(std::string_view path);

}  // namespace cli::scan
