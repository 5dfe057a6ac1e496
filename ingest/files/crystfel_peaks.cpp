#include "ingest/files/crystfel_peaks.hpp"

#include <boost/algorithm/string.hpp>
#include <sstream>

#include "ingest/files/crystfel_geometry.hpp"
#include "ingest/header_values.hpp"
#include "ingest/settings_reader.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// The text between two markers; empty if the first is absent. It runs to the end if the second is.
std::string_view between(std::string_view text, std::string_view start, std::string_view end) {
  const std::size_t first = text.find(start);
  if (first == std::string_view::npos) return {};
  text.remove_prefix(first + start.size());
  return text.substr(0, text.find(end));
}

/// The number on the chunk's line whose name ends in `key`.
double chunk_number(std::string_view chunk, const std::string& key) {
  double value = 0;
  if (!(std::istringstream(std::string(between(chunk, key + " = ", "\n"))) >> value) ||
      !(std::fabs(value) < implausible_magnitude))
    throw InputError("it has no " + key);
  return value;
}

Geometry geometry_of_shot(std::string_view chunk, const DetectorLayout& stated) {
  constexpr double least_ev = 600, most_ev = 1e6;  // wider than any beamline's range
  const double energy_ev = chunk_number(chunk, "photon_energy_eV");
  if (energy_ev < least_ev || energy_ev > most_ev) throw InputError("its photon_energy_eV is not an X-ray's");
  DetectorLayout layout{stated.panels, stated.pixel_fast_mm, stated.pixel_slow_mm};
  if (const StackPaths& paths = stated.paths; !paths.camera_length.empty()) {
    const double length_mm = chunk_number(chunk, paths.camera_length) * paths.millimetres_per_unit;
    for (StatedPanel& panel : layout.panels) panel.pose.origin_mm.z += static_cast<float>(length_mm);
  }
  const ImageSize size = layout.extent();
  Geometry geometry{.wavelength = static_cast<float>(electronvolt_angstroms / energy_ev),
                    .detector = {size.width, size.height}};
  place_panels(layout, geometry);
  if (!(distance_mm(geometry.detector) >= 1))
    throw InputError("the detector's plane runs through the sample");
  return geometry;
}

void read_peaks(std::string_view text, const DetectorLayout& layout, StreamChunk& chunk) {
  constexpr float angstroms_per_nm = 10;
  std::istringstream rows{std::string(between(text, "Peaks from peak search\n", "End of peak list"))};
  std::string row;
  std::getline(rows, row);  // the heading
  while (std::getline(rows, row)) {
    SpotCentroid spot{.frame = 0.5};
    float per_nm = 0;
    std::string name;
    std::istringstream(row) >> spot.centre.x >> spot.centre.y >> per_nm >> spot.intensity >> name;
    const auto panel = std::ranges::find(layout.panels, name, &StatedPanel::name);
    if (panel == layout.panels.end() || !are_within(spot.centre, {}, 2 * max_image_edge))
      throw InputError(fmt::format("peak {} is not on a panel of the geometry", chunk.list.spots.size() + 1));
    spot.centre.y += static_cast<float>(layout.paths.first_row_of(panel->box));
    chunk.list.spots.push_back(spot);
    chunk.stated_inverse_d.push_back(per_nm / angstroms_per_nm);
  }
}

}  // namespace

Settings parse_stream_cell(std::string_view text) {
  const std::string_view lines = between(text, "----- Begin unit cell -----", "----- End unit cell -----");
  const std::map<std::string, double> units{{"A", 1}, {"nm", 10}, {"deg", 1}, {"rad", degrees(1)}};
  Json cell = Json::array();
  for (const char* key : {"a", "b", "c", "al", "be", "ga"}) {
    double value = 0;
    std::string unit;
    std::istringstream(std::string(between(lines, fmt::format("\n{} = ", key), "\n"))) >> value >> unit;
    if (!units.contains(unit)) return {};
    cell.push_back(value * units.at(unit));
  }
  Settings settings;
  apply_setting(settings, "cell", cell);
  // CrystFEL's R is a primitive cell on rhombohedral axes, and its H is the centred one.
  const std::string centring(between(lines, "\ncentering = ", "\n").substr(0, 1));
  if (!centring.empty() && centring != "R")
    apply_setting(settings, "space_group", centring == "H" ? "R3:H" : centring + " 1");
  return settings;
}

std::vector<StreamChunk> parse_crystfel_peaks(std::string_view text) {
  constexpr std::string_view chunk_start = "----- Begin chunk -----";
  const std::string_view geometry =
      between(text, "----- Begin geometry file -----", "----- End geometry file -----");
  if (!text.starts_with("CrystFEL stream format") || geometry.empty())
    throw InputError("this is not a CrystFEL stream with a geometry");
  const DetectorLayout layout = parse_crystfel_geometry(geometry);
  std::vector<StreamChunk> chunks;
  for (std::size_t start = text.find(chunk_start); start != std::string_view::npos;) {
    const std::size_t next = text.find(chunk_start, start + 1);
    const std::string_view lines = text.substr(start, next - start);
    StreamChunk& chunk = chunks.emplace_back(StreamChunk{
        std::string(between(lines, "Image filename: ", "\n")), std::string(between(lines, "Event: ", "\n"))});
    try {
      if (!boost::contains(lines, "----- End chunk -----")) throw InputError("it is cut short");
      chunk.list.experiment.geometry = geometry_of_shot(lines, layout);
      read_peaks(lines, layout, chunk);
    } catch (const InputError& error) {
      chunk.fault = error.what();
    }
    start = next;
  }
  return chunks;
}

}  // namespace braggd
