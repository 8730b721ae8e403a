// Loops over the tiles of a volume.
#include <atomic>
#include <cstdint>
#include <stdexcept>

#include "numbers.hpp"

namespace filch::test {
namespace {

TEST(Tiles3d, CoverTheVolumeOnce) {
  in_small_and_large_pools([] {
    numbers runs(std::size_t{11} * 7 * 5);
    std::atomic<std::uint64_t> tiles{0};
    const auto body = [&](auto t) {
      linger();
      EXPECT_TRUE(t.x1 - t.x0 <= 4 && t.y1 - t.y0 <= 3 && t.z1 - t.z0 <= 2);
      for (auto z = t.z0; z < t.z1; ++z) {
        for (auto y = t.y0; y < t.y1; ++y) {
          for (auto x = t.x0; x < t.x1; ++x) ++runs.at((z * 7 + y) * 11 + x);
        }
      }
    };
    parallel_for_tiles_3d({11, 7, 5}, {4, 3, 2}, body, {.progress = &tiles});
    EXPECT_EQ(runs, numbers(runs.size(), 1));
    EXPECT_EQ(tiles, 27U);
  });
}

TEST(Tiles3d, RunNothingForAnEmptyOrRefusedVolume) {
  const auto never = [](tile_3d) { ADD_FAILURE(); };
  const auto refuses = [&](extent_3d volume, extent_3d size, const char* words) {
    return throws<std::invalid_argument>([&] { parallel_for_tiles_3d(volume, size, never); },
                                         words);
  };
  EXPECT_EQ(try_parallel_for_tiles_3d({0, 2, 2}, {1, 1, 1}, never), status::done);
  EXPECT_EQ(try_parallel_for_tiles_3d({2, 2, 0}, {1, 1, 1}, never), status::done);
  EXPECT_TRUE(refuses({2, 2, -1}, {1, 1, 1}, "negative"));
  EXPECT_TRUE(refuses({2, 2, 2}, {1, 1, 0}, "depth must be at least 1"));
  EXPECT_TRUE(refuses({2, 2, 2}, {0, 1, 1}, "must be at least 1"));
  EXPECT_TRUE(refuses({1 << 30, 1 << 30, 1 << 30}, {1, 1, 1}, "2^64"));
}

}  // namespace
}  // namespace filch::test
