#include "output/series_record.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <vector>

namespace braggd {
namespace {

/// A ratio of sums, which is a mean if each value has the weight 1.
class Mean {
 public:
  void add(double value, double weight) {
    sum_ += weight != 0 ? value : 0;
    weights_ += weight;
  }
  [[nodiscard]] Json json() const { return weights_ > 0 ? Json(tidy(sum_ / weights_, 4)) : Json(); }

 private:
  double sum_{}, weights_{};
};

constexpr std::array chart_names{"spots", "resolution", "hit_rate", "indexed_rate",
                                 "scale", "b_factor",   "r_merge"};

void add_to_chart(const SeriesRecord::Row& row, std::array<Mean, chart_names.size()>& means) {
  const double analysed = row.spots >= 0 ? 1 : 0;
  const double scaled = row.scale.scale > 0 ? 1 : 0;
  means[0].add(row.spots, analysed);
  means[1].add(row.resolution, row.resolution > 0 ? 1 : 0);
  means[2].add(row.hit ? 1 : 0, analysed);
  means[3].add(row.indexed ? 1 : 0, analysed);
  means[4].add(row.scale.scale, scaled);
  means[5].add(row.scale.b_factor, scaled);
  means[6].add(row.scale.deviations, row.scale.intensities);
}

}  // namespace

SeriesRecord::Row& SeriesRecord::row_of(std::int64_t frame) {
  const auto place = static_cast<std::size_t>(frame - first_frame);
  rows.resize(std::max(rows.size(), place + 1));
  return rows[place];
}

std::string SeriesRecord::frames(std::int64_t from, std::int64_t most) const {
  std::unique_lock lock(mutex);
  if (lost_messages) throw std::runtime_error("the frames' messages could not be kept; see frames.jsonl");
  const Stored<char> kept = messages;
  from = std::max(from, first_frame);
  std::vector<Row> wanted;
  for (std::int64_t i = from - first_frame;
       i < std::ssize(rows) && std::ssize(wanted) < most && rows[i].bytes > 0; ++i)
    wanted.push_back(rows[i]);
  lock.unlock();

  std::string list;
  for (const Row& row : wanted) {
    const std::vector<char> message = kept.read(row.offset, row.bytes);
    list.append(list.empty() ? "" : ",").append(message.data(), message.size());
  }
  return fmt::format(R"({{"frames":[{}],"next":{}}})", list, from + std::ssize(wanted));
}

Json SeriesRecord::chart(std::int64_t from, std::int64_t to, std::int64_t points) const {
  std::unique_lock lock(mutex);
  from = std::max(from, first_frame);
  to = std::min(to, first_frame + std::ssize(rows));
  lock.unlock();

  const std::int64_t step = std::max<std::int64_t>(divide_up(to - from, points), 1);
  Json json{{"frames_a_point", step}, {"frame", Json::array()}};
  for (const char* name : chart_names) json[name] = Json::array();
  for (std::int64_t start = from; start < to; start += step) {
    std::array<Mean, chart_names.size()> means;
    lock.lock();  // locked for one bin at a time, so that new messages are not held up
    for (std::int64_t frame = start; frame < std::min(start + step, to); ++frame)
      add_to_chart(rows[frame - first_frame], means);
    lock.unlock();
    json["frame"].push_back(start);
    for (std::size_t i = 0; i < means.size(); ++i) json[chart_names.at(i)].push_back(means.at(i).json());
  }
  return json;
}

Json SeriesRecord::grid_counts() const {
  const std::scoped_lock lock(mutex);
  Json list = Json::array();
  std::int64_t place = -first_frame;
  for (const Grid& grid : grids) {
    std::vector<int> spots(grid.boxes(), -1);
    for (std::int64_t frame = 0; frame < grid.boxes(); ++frame, ++place) {
      if (place >= 0 && place < std::ssize(rows)) spots[grid.box_of(frame)] = rows[place].spots;
    }
    list.push_back({{"columns", grid.columns}, {"rows", grid.rows}, {"spots", std::move(spots)}});
  }
  return list;
}

}  // namespace braggd
