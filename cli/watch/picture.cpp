#include "watch/picture.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "common/table.hpp"

namespace cli::watch {
namespace {

constexpr std::string_view letters = "0123456789abcdefghijklmnopqrstuv";
// From the 256 colours of xterm, all light enough for black text.
constexpr std::array<int, max_workers> colours{
    75, 214, 78,  211, 227, 141, 80,  203, 148, 180, 111, 177, 37,  223, 252, 166,
    33, 40,  199, 178, 159, 99,  157, 131, 106, 219, 67,  51,  245, 190, 165, 72};
static_assert(letters.size() == max_workers);
constexpr std::string_view shades = "  ..:-=+*#";
constexpr std::string_view plain = "\x1b[0m";
constexpr std::size_t queue_width = 30;
constexpr std::size_t other_rows = 4;  // The title, the legend, a gap and the table's heading.

std::string ink(std::size_t worker) {
  return "\x1b[38;5;16;48;5;" + std::to_string(colours.at(worker)) + "m";
}

std::string painted(const std::string& text, std::size_t worker, bool colour) {
  return colour ? ink(worker).append(text).append(plain) : text;
}

/// The table with a first column that names each worker. `cells` starts with the headings.
lines by_worker(const table& cells, bool colour) {
  lines rows = aligned(cells);
  rows[0].insert(0, "worker  ");
  for (std::size_t i = 0; i + 1 < rows.size(); ++i) {
    rows[i + 1].insert(0, "   " + painted({' ', letters.at(i), ' '}, i, colour) + "  ");
  }
  return rows;
}

double share(std::uint64_t part, std::uint64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

std::uint64_t total(const snapshot& now, std::uint64_t worker_state::* field) {
  std::uint64_t sum = 0;
  for (const worker_state& worker : now.workers) sum += worker.*field;
  return sum;
}

std::string queue_bar(const snapshot& now, std::size_t worker, bool colour) {
  const std::size_t full = now.tiles.size() / now.workers.size() + 1;
  const std::size_t length = std::min<std::size_t>(
      (now.workers[worker].queued * queue_width + full - 1) / full, queue_width);
  return painted(std::string(length, colour ? ' ' : '#'), worker, colour) +
         std::string(queue_width - length, ' ');
}

lines queues(const snapshot& now, const snapshot& earlier, bool colour) {
  table cells{{"  ran", "stolen", "steals", "queue"}};
  for (const worker_state& w : now.workers) {
    cells.push_back({std::to_string(w.ran), std::to_string(w.stolen), std::to_string(w.steals),
                     std::to_string(w.queued)});
  }
  lines rows = by_worker(cells, colour);
  for (std::size_t i = 0; i < now.workers.size(); ++i) {
    rows[i + 1].append(" ").append(queue_bar(now, i, colour));
    if (now.workers[i].steals > earlier.workers[i].steals) rows[i + 1] += " stole";
  }
  return rows;
}

}  // namespace

mandelbrot::image_size tiles_that_fit(std::size_t columns, std::size_t rows, std::size_t workers) {
  const std::size_t free_rows = rows - std::min(rows, other_rows + std::min(workers, rows / 2));
  return {std::clamp<std::size_t>(columns, 16, 160), std::clamp<std::size_t>(free_rows, 4, 42)};
}

lines tile_map(const snapshot& now, bool colour) {
  lines rows;
  for (std::size_t begin = 0; begin < now.tiles.size(); begin += now.columns) {
    std::string& row = rows.emplace_back();
    std::optional<std::size_t> pen;
    for (std::size_t i = begin; i < begin + now.columns; ++i) {
      const auto& [worker, depth] = now.tiles[i];
      if (colour && worker != pen) row += worker ? ink(*worker) : std::string{plain};
      pen = worker;
      const auto shade = static_cast<std::size_t>(depth * (shades.size() - 0.5));
      row += !worker ? '.' : colour ? shades.at(shade) : letters.at(*worker);
    }
    if (colour) row += plain;
  }
  return rows;
}

lines frame(const snapshot& now, const snapshot& earlier, std::size_t rows, bool colour) {
  lines all = tile_map(now, colour);
  all.insert(all.begin(),
             {counted(now.workers.size(), "worker") + ", " + std::to_string(now.done) + " of " +
                  counted(now.tiles.size(), "tile") + ", " +
                  counted(total(now, &worker_state::steals), "steal") + ", " +
                  fixed_point(now.elapsed.count(), 1) + " s. Ctrl-C stops.",
              std::string{"Each began with one band of the Mandelbrot set. A tile's "} +
                  (colour ? "colour" : "letter") + " is who ran it."});
  all.emplace_back();
  const lines workers = queues(now, earlier, colour);
  all.insert(all.end(), workers.begin(), workers.end());
  if (all.size() > rows) {
    const std::size_t hidden = all.size() - rows + 1;
    all.resize(rows);
    all.back() = '(' + counted(hidden, "more line") + ')';
  }
  return all;
}

lines summary(const snapshot& last, bool colour) {
  const std::uint64_t work = total(last, &worker_state::work_done);
  const auto of_work = [&](std::uint64_t part) { return percent(share(part, work)); };
  table cells{{"dealt", "ran", "stolen", "steals", "work dealt", "work done"}};
  for (const worker_state& w : last.workers) {
    cells.push_back({std::to_string(w.dealt), std::to_string(w.ran), std::to_string(w.stolen),
                     std::to_string(w.steals), of_work(w.work_dealt), of_work(w.work_done)});
  }
  const bool finished = last.done == last.tiles.size();
  lines all = by_worker(cells, colour);
  all.insert(all.begin(),
             {(finished ? "Ran " : "Stopped after " + std::to_string(last.done) + " of ") +
                  counted(last.tiles.size(), "tile") + " of the Mandelbrot set on " +
                  counted(last.workers.size(), "worker") + " in " + duration_text(last.elapsed) +
                  ", with " + counted(total(last, &worker_state::steals), "steal") + ".",
              ""});
  if (!finished) return all;

  const auto most = [&](std::uint64_t worker_state::* field) {
    return of_work(std::ranges::max(last.workers, {}, field).*field);
  };
  all.emplace_back();
  all.push_back(last.workers.size() == 1
                    ? "One worker has nobody to steal from: try --threads 4."
                    : "The heaviest band held " + most(&worker_state::work_dealt) +
                          " of the work. With stealing, the busiest worker did " +
                          most(&worker_state::work_done) + ".");
  return all;
}

}  // namespace cli::watch
