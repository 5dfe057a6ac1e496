// Values out of a detector's messages, in which any may be missing or of the wrong type.
#pragma once

#include <algorithm>
#include <limits>

#include "model/detector_message.hpp"
#include "model/json.hpp"

namespace braggd {

/// 0, which is also what detectors send for a value that was never set, unless the item is a plausible
/// number.
inline double stated_number(const Json& item) {
  return item.is_number() && std::fabs(item.get<double>()) < 1e12 ? item.get<double>() : 0;
}

inline float stated_mm(const Json& metres) { return static_cast<float>(1000 * stated_number(metres)); }

inline std::string stated_text(const Json& item) { return item.is_string() ? item.get<std::string>() : ""; }

inline std::optional<std::int64_t> stated_count(const Json& item) {
  if (!item.is_number_integer() || item.get<std::int64_t>() < 0) return std::nullopt;
  return item.get<std::int64_t>();
}

inline std::optional<ImageSize> stated_size(const Json& width, const Json& height) {
  const std::int64_t columns = stated_count(width).value_or(0);
  const std::int64_t rows = stated_count(height).value_or(0);
  if (!is_plausible_size(columns, rows)) return std::nullopt;
  return ImageSize{static_cast<int>(columns), static_cast<int>(rows)};
}

inline std::optional<std::uint32_t> stated_saturation(const Json& item) {
  if (stated_number(item) < 1) return std::nullopt;
  return static_cast<std::uint32_t>(
      std::min<double>(stated_number(item), std::numeric_limits<std::uint32_t>::max()));
}

/// Both protocols name these alike, but for the wavelength.
inline Settings stated_geometry(const Json& header, const char* wavelength_key) {
  Settings stated;
  if (const double wavelength = stated_number(field(header, wavelength_key)); wavelength > 0)
    stated.wavelength = wavelength;
  const PixelPosition centre{static_cast<float>(stated_number(field(header, "beam_center_x"))),
                             static_cast<float>(stated_number(field(header, "beam_center_y")))};
  if (centre.x != 0 || centre.y != 0) stated.beam_centre = centre;
  // Firmware releases disagree on the translation's sign. Stream1 and Jungfraujoch state the distance itself.
  for (const Json* distance :
       {&element(field(header, "detector_translation"), 2), &field(header, "detector_distance")}) {
    if (stated_number(*distance) != 0) stated.distance_mm = std::fabs(stated_mm(*distance));
  }
  return stated;
}

/// Takes the axis that turns, or omega if none does. `value(axis, "start" or "increment")` is in degrees.
template <class Value>
void read_scan(SeriesHeader& header, Value value) {
  std::string scanned = "omega";
  for (const char* axis : {"chi", "kappa", "phi", "omega"}) {
    if (value(axis, "increment") != 0) scanned = axis;
  }
  header.start_angle_rad = radians(value(scanned, "start"));
  header.stated.oscillation_rad = radians(value(scanned, "increment"));
}

}  // namespace braggd
