// A reduction whose threads are limited or scheduled. The subtrees at one depth are the items of
// an ordinary loop, and their results are then combined as the tree above them would have.
#include <bit>

#include "loops/loop.hpp"

namespace filch::detail {
namespace {

class blocks : public loop_spec {
 public:
  blocks(loop& work, part whole, const team_plan& plan) noexcept
      : loop_spec{.run = &run_blocks,
                  .items = std::bit_floor(
                      std::min<std::uint64_t>(whole.size(), blocks_per_thread * plan.members))},
        work_(work),
        whole_(whole),
        plan_(plan) {
    units = items;
  }

  nanoseconds reduce(worker& me) {
    nanoseconds worked = 0;
    const auto with_results = [&](std::byte* results, std::size_t stride) {
      results_ = results;
      stride_ = stride;
      loop outer(*this, {}, call_site::unknown);
      worked = run_in_team(
          me, outer, {0, units, nullptr},
          {chunk_sizes(units, plan_.members, call_site::unknown), plan_.members, plan_.how});
      outer.error.rethrow();
      for (std::uint64_t step = 1; step < units; step *= 2) {
        for (std::uint64_t left = 0; left < units; left += 2 * step) {
          work_.merge(result_of(left), result_of(left + step));
        }
      }
    };
    work_.error.guard([&] {
      work_.spec().reduction->with_results(static_cast<std::size_t>(units), with_results);
    });
    return worked;
  }

 private:
  static constexpr std::uint64_t blocks_per_thread = 32;

  [[nodiscard]] void* result_of(std::uint64_t block) const noexcept {
    return block == 0 ? whole_.result : results_ + block * stride_;
  }

  // The bits of a block's number, from the highest, are the path to it.
  static void run_blocks(const loop_spec& spec, std::uint64_t begin, std::uint64_t end, void*) {
    const auto& self = static_cast<const blocks&>(spec);
    pacer pace(self.plan_.chunks);
    for (std::uint64_t block = begin; block < end; ++block) {
      part subtree{self.whole_.begin, self.whole_.end, self.result_of(block)};
      for (std::uint64_t bit = self.units / 2; bit != 0; bit /= 2) {
        ((block & bit) != 0 ? subtree.begin : subtree.end) = midpoint(subtree.begin, subtree.end);
      }
      self.work_.run_serially(pace, subtree);
    }
  }

  loop& work_;
  const part whole_;
  const team_plan plan_;
  std::byte* results_ = nullptr;
  std::size_t stride_ = 0;
};

}  // namespace

nanoseconds reduce_in_blocks(worker& me, loop& work, part whole, const team_plan& plan) {
  return blocks(work, whole, plan).reduce(me);
}

}  // namespace filch::detail
