#include "ingest/files/scan_angles.hpp"

#include <numeric>

namespace braggd {
namespace {

/// A frame's width, with the sign of the scan. Frames do not overlap, so a stated width that is larger than
/// their spacing is something else. Some writers copy the starts into the ends, even for a sweep.
double width_of_a_frame(std::vector<double> steps_rad, std::optional<double> stated_rad) {
  constexpr double widest_frame_rad = radians(5);
  const auto middle = steps_rad.begin() + (std::ssize(steps_rad) - 1) / 2;
  std::ranges::nth_element(steps_rad, middle, {}, [](double each) { return std::fabs(each); });
  if (!stated_rad || std::fabs(*middle) < 1.25 * std::fabs(*stated_rad)) return *middle;
  return *stated_rad == 0 && std::fabs(*middle) <= widest_frame_rad ? *middle : *stated_rad;
}

}  // namespace

double turn_rad(double from_rad, double to_rad) {
  return std::remainder(to_rad - from_rad, 2 * std::numbers::pi);
}

void take_scan_angles(std::span<const double> starts_rad, std::optional<double> width_rad,
                      SeriesHeader& header) {
  constexpr double encoder_noise_rad = radians(0.01);
  if (starts_rad.empty()) return;
  header.start_angle_rad = starts_rad.front();
  std::vector<double> steps;
  for (std::size_t i = 1; i < starts_rad.size(); ++i)
    steps.push_back(turn_rad(starts_rad[i - 1], starts_rad[i]));
  if (std::ranges::all_of(steps, [](double each) { return each == 0; })) return;

  const double width = width_of_a_frame(steps, width_rad);
  std::size_t frames_a_wedge = 0;  // the most that every gap allows; 0 if there is no gap
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (std::fabs(steps[i] - width) > std::max(std::fabs(width) / 2, encoder_noise_rad))
      frames_a_wedge = std::gcd(frames_a_wedge, i + 1);
  }
  if (frames_a_wedge == 0) {
    header.stated.oscillation_rad =
        std::reduce(steps.begin(), steps.end()) / static_cast<double>(steps.size());
    return;
  }
  header.stated.oscillation_rad = width;
  Wedges& wedges = header.stated.wedges.emplace(Wedges{static_cast<int>(frames_a_wedge)});
  for (std::size_t i = 0; i < starts_rad.size(); i += frames_a_wedge)
    wedges.starts_rad.push_back(starts_rad[i]);
}

}  // namespace braggd
