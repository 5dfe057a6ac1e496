// Real frames, held against DIALS 3.26: dials.find_spots with its defaults, and summation intensities.
#include <fstream>

#include "ingest/files/open_series.hpp"
#include "output/stored_still.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

struct DialsRow {
  int frame{};
  PixelPosition at;
  double counts{};
};

std::vector<DialsRow> read_dials_table(const std::string& name) {
  std::ifstream file(test::real_data() / "thaumatin_grid" / name);
  std::vector<DialsRow> rows;
  for (std::string line; std::getline(file, line);) {
    if (DialsRow row; std::istringstream(line) >> row.frame >> row.at.x >> row.at.y >> row.counts)
      rows.push_back(row);
  }
  return rows;
}

template <class Item>
const Item* nearest_within(const std::vector<Item>& items, PixelPosition at, float pixels) {
  const auto distance = [&](const Item& item) {
    return std::hypot(item.centre.x - at.x, item.centre.y - at.y);
  };
  const auto nearest = std::ranges::min_element(items, {}, distance);
  return nearest != items.end() && distance(*nearest) <= pixels ? &*nearest : nullptr;
}

void check_lattices(const test::Recording& series) {
  int right = 0;
  for (int number = 0; number < 15; ++number) {
    const FrameResult& frame = series.frame(number);
    if (frame.reflections > 0 &&
        test::has_edges(frame.crystals[0].lattice.reduced_cell, {58.4, 58.4, 152.3}, 0.025))
      ++right;
  }
  WARN("right cell on " << right << " of 15 frames");
  CHECK(right >= 14);
  for (int number = 15; number < 19; ++number) CHECK(series.frame(number).crystals.empty());
}

void check_spots(const test::Recording& series) {
  std::vector<double> ours(19);
  std::vector<double> theirs(19);
  for (const FrameResult& frame : series.frames)
    ours.at(frame.number) = static_cast<double>(frame.spots.size());
  double bright = 0;
  double found = 0;
  for (const DialsRow& spot : read_dials_table("dials_spots.tsv")) {
    ++theirs.at(spot.frame);
    if (spot.counts <= 100) continue;
    ++bright;
    if (nearest_within(series.frame(spot.frame).spots, spot.at, 1.5F) != nullptr) ++found;
  }
  WARN(found / bright << " of DIALS's bright spots found; counts correlate at "
                      << test::correlation(ours, theirs));
  CHECK(found / bright >= 0.9);
  CHECK(test::correlation(ours, theirs) > 0.98);
}

void check_box_sums(const FrameResult& frame, double least_correlation) {
  std::vector<double> ours;
  std::vector<double> theirs;
  std::size_t listed = 0;
  for (const DialsRow& row : read_dials_table("dials_box_sums.tsv")) {
    if (row.frame != frame.number) continue;
    ++listed;
    const Reflection* reflection = nearest_within(frame.crystals.at(0).reflections, row.at, 3);
    if (reflection == nullptr || reflection->state != ReflectionState::integrated) continue;
    ours.push_back(reflection->intensity);
    theirs.push_back(row.counts);
  }
  WARN("frame " << frame.number << ": " << ours.size() << " of DIALS's " << listed
                << " box sums correlate at " << test::correlation(ours, theirs));
  CHECK(2 * ours.size() > listed);
  CHECK(test::correlation(ours, theirs) >= least_correlation);
}

/// Neighbouring frames of the scan hit one crystal, so they share their indices and agree on the intensities.
void check_neighbours(const PlacedStills& placed) {
  std::map<std::int64_t, std::map<Miller, double>> frames;
  for_each_stored_still(placed, [&](std::span<const StoredStill> crystals) {
    for (const StoredStill& crystal : crystals) {
      if (frames.contains(crystal.still.frame)) continue;
      for (const Reflection& each : crystal.reflections)
        frames[crystal.still.frame][crystal.index_of(each)] = each.fitted;
    }
  });
  std::vector<double> correlations;
  for (const auto& [frame, own] : frames) {
    if (!frames.contains(frame + 1)) continue;
    std::array<std::vector<double>, 2> shared;
    for (const auto& [index, intensity] : frames.at(frame + 1)) {
      if (!own.contains(index)) continue;
      shared[0].push_back(own.at(index));
      shared[1].push_back(intensity);
    }
    correlations.push_back(shared[0].size() < 10 ? 0 : test::correlation(shared[0], shared[1]));
  }
  std::ranges::sort(correlations);
  WARN("correlations: " << Json(correlations));
  CHECK(correlations.at(correlations.size() / 2) > 0.9);
}

TEST_CASE("real thaumatin stills give DIALS's spots and box sums, and the right cell", "[real][thaumatin]") {
  NEEDS_REAL_DATA();
  const test::Recording series =
      test::process(*open_series(test::real_files("thaumatin_grid")), GENERATE(from_range(test::devices())));
  REQUIRE(series.totals.count(FrameStatus::ok) == 19);
  check_lattices(series);
  check_spots(series);
  check_box_sums(series.frame(0), 0.93);
  check_box_sums(series.frame(8), 0.98);
  check_box_sums(series.frame(13), 0.98);
  check_neighbours(series.reduced.stills.value());
}

}  // namespace
}  // namespace braggd
