// Reads values from a detector's messages, in which any field may be missing or of the wrong type.
#pragma once

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <limits>
#include <map>

#include "ingest/header_values.hpp"
#include "model/experiment/detector_message.hpp"
#include "support/json.hpp"

namespace braggd {

/// Returns 0 unless the item is a plausible number. Detectors also send 0 for a value that was never set.
inline double stated_number(const Json& item) {
  return item.is_number() && std::fabs(item.get<double>()) < implausible_magnitude ? item.get<double>() : 0;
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

/// Reads the wavelength, the beam centre and the distance. Only the keys of the wavelength and the energy
/// differ between the protocols.
inline void read_stated_geometry(const Json& start, const char* wavelength_key, const char* energy_key,
                                 SeriesHeader& header) {
  Settings& stated = header.stated;
  if (const double wavelength = stated_number(field(start, wavelength_key)); wavelength > 0)
    stated.wavelength = wavelength;
  // The energy never sets the wavelength. If the two disagree, the header only records a doubt.
  check_energy(stated_number(field(start, energy_key)), header);
  // Not `stated_number`, which would turn an absurd coordinate into 0, meaning never set. `take_beam_centre`
  // needs the value itself, to report it.
  const auto coordinate = [&](const char* key) {
    return field(start, key).is_number() ? start[key].get<double>() : 0;
  };
  take_beam_centre(coordinate("beam_center_x"), coordinate("beam_center_y"), header);
  // Firmware releases disagree on the translation's sign. Stream1 and Jungfraujoch state the distance itself.
  for (const Json* distance :
       {&element(field(start, "detector_translation"), 2), &field(start, "detector_distance")}) {
    if (stated_number(*distance) != 0) stated.distance_mm = std::fabs(stated_mm(*distance));
  }
}

struct StatedAxis {
  double start_deg{}, increment_deg{};
};

/// Takes the scan from the axis that turns, whatever its name. If several turn, omega is preferred, and then
/// phi. If none turns, omega gives the angle.
inline void read_scan(const std::map<std::string, StatedAxis>& axes, SeriesHeader& header) {
  std::pair<bool, int> best{false, 0};  // whether it turns, and the rank of its name
  StatedAxis scanned;
  for (const auto& [stated_name, axis] : axes) {
    const std::string name = boost::erase_all_copy(boost::to_lower_copy(stated_name), "_");
    if (name == "twotheta" || name == "2theta") {
      take_two_theta(axis.start_deg, header);
      continue;
    }
    header.axis_angles_rad[name] = radians(axis.start_deg);
    const std::pair rank{axis.increment_deg != 0, name == "omega" ? 2 : static_cast<int>(name == "phi")};
    if (rank > best && (rank.first || name == "omega"))
      std::tie(best, scanned, header.scan_axis) = std::tuple(rank, axis, name);
  }
  header.start_angle_rad = radians(scanned.start_deg);
  header.stated.oscillation_rad = radians(scanned.increment_deg);
}

}  // namespace braggd
