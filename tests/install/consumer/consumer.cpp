// Crosses the library's edge in each way: calls, a thread-local and an exception.
#include <filch/filch.hpp>
#include <functional>

namespace {

bool is_cancelled() {
  std::stop_source source;
  source.request_stop();
  try {
    filch::parallel_for(0, 1, [](int) {}, {.stop = source.get_token()});
  } catch (const filch::cancelled&) {
    return true;
  }
  return false;
}

}  // namespace

int main() {
  filch::pool pool{2};
  const auto sum = [] { return filch::parallel_reduce(0, 100, 0, std::identity{}, std::plus<>{}); };
  const auto [a, b] = pool.submit([&] { return filch::join(sum, is_cancelled); }).get();
  return a == 4950 && b ? 0 : 1;
}
