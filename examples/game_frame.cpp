// A game loop. Each frame is a graph that runs at high priority, while a light map bakes at low
// priority on whatever the frames leave of the same threads.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filch/filch.hpp>
#include <thread>
#include <vector>

namespace {

constexpr int world_size = 4096;
constexpr int view_size = 1024;

struct particle {
  int x, depth, speed;
};

struct world {
  std::vector<particle> particles;
  std::vector<particle> draw_list;
  int camera = 0;
};

filch::graph frame_of(world& scene) {
  filch::graph frame;
  const auto input = frame.add("input", [&] { scene.camera = (scene.camera + 16) % world_size; });
  const auto physics = frame.add("physics", [&] {
    filch::parallel_for_each(scene.particles,
                             [](particle& p) { p.x = (p.x + p.speed) % world_size; });
  });
  const auto cull = frame.add("cull", [&] {
    const auto in_view = [&](particle p) {
      return p.x >= scene.camera && p.x < scene.camera + view_size;
    };
    std::vector<particle>& list = scene.draw_list;
    list.resize(scene.particles.size());
    list.erase(filch::parallel_copy_if(scene.particles, list.begin(), in_view), list.end());
  });
  const auto order = frame.add("back to front", [&] {
    filch::parallel_sort(scene.draw_list, [](particle a, particle b) { return a.depth > b.depth; });
  });
  cull.succeed(input, physics).precede(order);
  return frame;
}

// The light at each point of a strip, from lamps all along it.
std::vector<std::int64_t> bake_light() {
  std::vector<std::int64_t> light(world_size);
  // A loop gives way between its chunks, so nothing here has to know about frames.
  filch::parallel_for(0, world_size, [&](int x) {
    for (int lamp = 0; lamp < world_size; ++lamp) {
      light[static_cast<std::size_t>(x)] += 1'000'000 / (1 + (x - lamp) * (x - lamp));
    }
  });
  return light;
}

}  // namespace

int main() {
  using clock = std::chrono::steady_clock;
  using milliseconds = std::chrono::duration<double, std::milli>;

  world scene;
  for (int i = 0; i < 20'000; ++i) {
    scene.particles.push_back({i * 37 % world_size, i * 7919 % 20'000, i % 9});
  }
  filch::graph frame = frame_of(scene);
  auto baking = filch::submit(bake_light, {.priority = filch::priority::low});

  milliseconds slowest{};
  for (int number = 1; number <= 30; ++number) {
    const auto start = clock::now();
    // The nodes, and the loops inside them, inherit the priority.
    filch::with_priority(filch::priority::high, [&] { frame.run(); });
    slowest = std::max<milliseconds>(slowest, clock::now() - start);
    if (number % 10 == 0) {
      std::printf("frame %d: %zu particles in view, from depth %d to %d\n", number,
                  scene.draw_list.size(), scene.draw_list.front().depth,
                  scene.draw_list.back().depth);
    }
    std::this_thread::sleep_until(start + std::chrono::milliseconds(4));
  }
  std::printf("light at the centre: %lld\n", static_cast<long long>(baking.get()[world_size / 2]));
  std::fprintf(stderr, "slowest frame: %.2f ms\n", slowest.count());
}
