#include "pipeline/advice/header_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace braggd {
namespace {

// Macromolecular beamlines work from 2.1 to 40 keV. In nm their wavelengths fall below this range, and their
// energies in keV nearly all lie above it.
constexpr float shortest_wavelength = 0.3F;  // angstrom
constexpr float longest_wavelength = 6;
// A distance that is really in metres falls below this range, and one in micrometres lies above it.
constexpr float shortest_distance_mm = 15;
constexpr float longest_distance_mm = 5000;
constexpr double widest_oscillation_deg = 5;  // per frame; wider frames would overlap a protein's reflections

std::string check_wavelength(float wavelength) {
  if (wavelength >= shortest_wavelength && wavelength <= longest_wavelength) return "";
  return fmt::format("The wavelength is {:.4g} Å, and may be {}.", wavelength,
                     wavelength < shortest_wavelength ? "in nm" : "an energy in keV");
}

std::string check_distance(float distance) {
  if (distance >= shortest_distance_mm && distance <= longest_distance_mm) return "";
  return fmt::format("The distance is {:.5g} mm, and may be in other units.", distance);
}

std::string check_beam_centre(const Geometry& geometry) {
  const Detector& detector = geometry.detector;
  const PixelPosition centre = beam_centre(geometry);
  // A point's distance from the middle of the image, in image widths or heights, so that an edge is at 0.5.
  const auto eccentricity = [&](float x, float y) {
    return std::max(std::fabs(x / static_cast<float>(detector.width) - 0.5F),
                    std::fabs(y / static_cast<float>(detector.height) - 0.5F));
  };
  const std::string stated = fmt::format("The beam centre is at {:.5g},{:.5g} pixels", centre.x, centre.y);
  constexpr float min_cos_tilt = 0.99F;  // 8 degrees; a detector on a two-theta arm can have any beam centre
  constexpr float usual_eccentricity = 0.35F;    // a centre in mm or metres lands further out, in a corner
  constexpr float central_eccentricity = 0.25F;  // another unit is suggested only if it gives a central beam
  constexpr float far_off_eccentricity = 1.5F;   // a whole detector width beyond the edge
  const bool faces_beam = std::fabs(dot(normal(detector), geometry.beam)) > min_cos_tilt;
  if (geometry.table || !faces_beam || eccentricity(centre.x, centre.y) < usual_eccentricity) return "";
  for (const auto& [units, mm] : {std::pair{"mm", 1.0F}, {"metres", 1000.0F}}) {
    if (eccentricity(centre.x * mm / detector.pixel_fast_mm, centre.y * mm / detector.pixel_slow_mm) <
        central_eccentricity)
      return fmt::format("{}, and may be in {}.", stated, units);
  }
  return eccentricity(centre.x, centre.y) > far_off_eccentricity ? stated + ", far off the detector." : "";
}

std::string check_oscillation(const SeriesInfo& series) {
  constexpr double rounding_allowance_deg = 1e-6;
  const double step_deg = std::fabs(degrees(series.settings.oscillation_rad.value_or(0)));
  if (series.mode != Mode::rotation || step_deg <= widest_oscillation_deg + rounding_allowance_deg) return "";
  return fmt::format("The oscillation is {:.4g}° a frame, and may be the range of the whole series.",
                     step_deg);
}

}  // namespace

std::optional<Advice> implausible_header_warning(const SeriesHeader& header, const SeriesInfo& series) {
  std::vector<std::string> doubts{header.wavelength_doubt, header.beam_centre_doubt,
                                  check_oscillation(series)};
  if (series.settings.wavelength) doubts.push_back(check_wavelength(*series.settings.wavelength));
  if (series.geometry) {
    doubts.push_back(check_distance(distance_mm(series.geometry->detector)));
    doubts.push_back(check_beam_centre(*series.geometry));
  } else if (series.settings.distance_mm) {
    doubts.push_back(check_distance(*series.settings.distance_mm));
  }
  std::erase(doubts, "");
  if (doubts.empty()) return std::nullopt;
  return Advice{"implausible_header",
                fmt::format("{} Correct the header, or override it with a setting.", fmt::join(doubts, " "))};
}

}  // namespace braggd
