#include "scan/node.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace cli::scan {
namespace {

const node* ancestor_with(identity id, const node& place) {
  const node* at = place.parent.get();
  while (at != nullptr && at->id != id) at = at->parent.get();
  return at;
}

TEST(ScanNode, IdentifyFindsExactlyTheAncestorsWithTheSameIdentity) {
  std::minstd_rand chance{1};
  int loops = 0;
  for (const int shift : {0, 20, 55}) {  // Inode numbers may differ in any of their bits.
    std::vector<node_ptr> tree{std::make_shared<node>(nullptr, "")};
    for (int round = 0; round < 3000; ++round) {
      const std::size_t back = chance() % std::min<std::size_t>(tree.size(), 4);
      const auto place = std::make_shared<node>(tree[tree.size() - 1 - back], "d");
      identity id{};
      id.device = chance() % 3;
      id.inode = std::uint64_t{1 + chance() % 300} << shift;
      const node* const same = identify(*place, id);
      ASSERT_EQ(same, ancestor_with(id, *place));
      if (same == nullptr) tree.push_back(place);
      loops += same != nullptr ? 1 : 0;
    }
  }
  EXPECT_GT(loops, 1000);
}

TEST(ScanNode, AFileSystemWithNoInodeNumbersHasNoLoops) {
  auto place = std::make_shared<node>(nullptr, "");
  for (int level = 0; level < 3; ++level) {
    place = std::make_shared<node>(place, "d");
    EXPECT_EQ(identify(*place, identity{}), nullptr);
  }
}

}  // namespace
}  // namespace cli::scan
