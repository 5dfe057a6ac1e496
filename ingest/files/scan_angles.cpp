#include "ingest/files/scan_angles.hpp"

#include <functional>
#include <numeric>

namespace braggd {
namespace {

// Empirical. A step that differs from the width by less is never a gap, however finely the scan is sliced.
constexpr double encoder_noise_rad = radians(0.01);

/// An aborted collection may leave the rest of its list of angles filled with zeros.
std::span<const double> without_unwritten_tail(std::span<const double> starts_rad) {
  std::size_t written = starts_rad.size();
  while (written > 0 && starts_rad[written - 1] == 0) --written;
  // A single final 0 is kept, since it may be a real angle.
  return starts_rad.size() - written >= 2 ? starts_rad.first(written) : starts_rad;
}

/// A frame's signed rotation width. This is the median step between frames, unless that step clearly exceeds
/// the stated width, which means that there are gaps between frames. Frames do not overlap, so a stated width
/// above the step is ignored. A stated width of 0 is doubted, because some writers copy the starting angles
/// into the end angles even for a sweep.
double width_of_a_frame(std::vector<double> steps_rad, std::optional<double> stated_rad) {
  constexpr double widest_frame_rad = radians(5);  // larger steps are taken for moves between stills
  constexpr double gap_ratio = 1.25;  // empirical: allows for encoder error and for dead time between frames
  const auto median = steps_rad.begin() + (std::ssize(steps_rad) - 1) / 2;
  std::ranges::nth_element(steps_rad, median, {}, [](double each) { return std::fabs(each); });
  if (!stated_rad || std::fabs(*median) < gap_ratio * std::fabs(*stated_rad)) return *median;
  return *stated_rad == 0 && std::fabs(*median) <= widest_frame_rad ? *median : *stated_rad;
}

}  // namespace

double angle_change_rad(double from_rad, double to_rad) {
  return std::remainder(to_rad - from_rad, 2 * std::numbers::pi);
}

bool is_scanned(std::span<const double> starts_rad) {
  constexpr std::size_t fewest_for_a_trend = 5;  // readings of a still axis seldom all creep one way
  if (starts_rad.empty()) return false;
  const auto is_away = [&](double each) {
    return std::fabs(angle_change_rad(starts_rad.front(), each)) > 2 * encoder_noise_rad;
  };
  const bool creeps = std::ranges::adjacent_find(starts_rad, std::greater_equal{}) == starts_rad.end() ||
                      std::ranges::adjacent_find(starts_rad, std::less_equal{}) == starts_rad.end();
  return std::ranges::any_of(starts_rad, is_away) || (creeps && starts_rad.size() >= fewest_for_a_trend);
}

void take_scan_angles(std::span<const double> starts_rad, std::optional<double> width_rad,
                      SeriesHeader& header) {
  if (starts_rad.empty()) return;
  header.start_angle_rad = starts_rad.front();
  starts_rad = without_unwritten_tail(starts_rad);
  if (!is_scanned(starts_rad)) return;
  std::vector<double> steps;
  for (std::size_t i = 1; i < starts_rad.size(); ++i)
    steps.push_back(angle_change_rad(starts_rad[i - 1], starts_rad[i]));

  const double width = width_of_a_frame(steps, width_rad);
  const auto is_gap = [&](double excess) {
    return std::fabs(excess) > std::max(std::fabs(width) / 2, encoder_noise_rad);
  };
  std::size_t frames_per_wedge = 0;  // the largest that puts every gap between wedges; 0 if there is no gap
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (!is_gap(steps[i] - width)) continue;
    // One misread angle makes two gaps that cancel.
    if (i + 1 < steps.size() && !is_gap(angle_change_rad(2 * width, steps[i] + steps[i + 1]))) {
      steps[i] = steps[i + 1] = width;
    } else {
      frames_per_wedge = std::gcd(frames_per_wedge, i + 1);
    }
  }
  if (frames_per_wedge == 0) {
    header.stated.oscillation_rad =
        std::reduce(steps.begin(), steps.end()) / static_cast<double>(steps.size());
    return;
  }
  header.stated.oscillation_rad = width;
  Wedges& wedges = header.stated.wedges.emplace(Wedges{static_cast<int>(frames_per_wedge)});
  for (std::size_t i = 0; i < starts_rad.size(); i += frames_per_wedge)
    wedges.starts_rad.push_back(starts_rad[i]);
}

}  // namespace braggd
