#include "ingest/files/geometry_file.hpp"

#include "ingest/files/crystfel_geometry.hpp"
#include "ingest/files/hdf5.hpp"
#include "ingest/files/mask_file.hpp"
#include "ingest/files/read_file.hpp"
#include "ingest/files/results_folder.hpp"
#include "ingest/json_values.hpp"

namespace braggd {
namespace {

/// DIALS's laboratory frame is NeXus's after a half turn about the vertical.
constexpr DetectorPose dials_laboratory{{}, {-1, 0, 0}, {0, 1, 0}};

/// The pose of a panel or a group of panels, which DIALS states in the frame of its parent.
DetectorPose pose_within(const DetectorPose& parent, const Json& node) {
  using json_values::read_field;
  const Mat3 frame = frame_of({.pose = parent});
  return {parent.origin_mm + frame * read_field(node, "origin", json_values::vector),
          frame * read_field(node, "fast_axis", json_values::direction),
          frame * read_field(node, "slow_axis", json_values::direction)};
}

/// Gives each panel below a node of the hierarchy the pose of its parent.
void find_parents(const Json& node, const DetectorPose& parent, std::vector<DetectorPose>& parents) {
  if (node.contains("panel")) {
    if (node["panel"] >= parents.size())
      throw InputError("its hierarchy names a panel that it does not have");
    parents.at(node["panel"]) = parent;
    return;
  }
  for (const Json& child : field(node, "children")) find_parents(child, pose_within(parent, node), parents);
}

std::array<int, 2> whole_pair(const Json& value) {
  return {static_cast<int>(json_values::number_within(value.at(0), 0, max_image_edge)),
          static_cast<int>(json_values::number_within(value.at(1), 0, max_image_edge))};
}

DetectorLayout parse_dials_experiments(ByteSpan text) try {
  const Json list = Json::parse(text.begin(), text.end(), json_values::is_shallow);
  const Json& detector = list.at("detector").at(0);
  const Json& panels = detector.at("panels");
  if (panels.size() > most_panels) throw InputError(fmt::format("it has more than {} panels", most_panels));
  std::vector<DetectorPose> parents(panels.size(), dials_laboratory);
  find_parents(field(detector, "hierarchy"), dials_laboratory, parents);
  const Json& first = panels.at(0);
  const Json& beam = list.at("beam").at(0);
  DetectorLayout layout{
      .pixel_fast_mm = static_cast<float>(json_values::pixel_size_mm(first.at("pixel_size").at(0))),
      .pixel_slow_mm = static_cast<float>(json_values::pixel_size_mm(first.at("pixel_size").at(1))),
      .wavelength = json_values::wavelength(beam.at("wavelength")),
      .sensor_thickness_mm = first.value("thickness", 0.0F),
      .sensor_attenuation_per_mm = first.value("mu", 0.0F)};
  // Panels that all begin at the image's first pixel were read as images of their own, one below the other.
  const auto offset_of = [](const Json& panel) {
    return whole_pair(panel.value("raw_image_offset", Json{0, 0}));
  };
  const bool are_stacked = offset_of(panels.back()) == offset_of(first);
  for (const Json& panel : panels) {
    const std::string name = fmt::format("p{}", layout.panels.size());
    if (panel.at("pixel_size") != first["pixel_size"])
      throw InputError("panel " + name + " has pixels of another size");
    const auto [width, height] = whole_pair(panel.at("image_size"));
    const auto [x, y] = are_stacked ? std::array{0, layout.extent().height} : offset_of(panel);
    layout.panels.push_back(
        {name, {x, y, x + width - 1, y + height - 1}, pose_within(parents[layout.panels.size()], panel)});
  }
  // DIALS's direction points at the source.
  return with_beam_along_z(
      layout, frame_of({.pose = dials_laboratory}) * -json_values::direction(beam.at("direction")));
} catch (const Json::exception& error) {
  throw InputError(std::string("this is not a DIALS experiment list: ") + error.what());
}

DetectorLayout parse_geometry_file(const std::filesystem::path& path) {
  if (hdf5::is_hdf5(path)) {
    const Geometry geometry = read_results_geometry(path);
    return with_beam_along_z(layout_of(geometry), geometry.beam);
  }
  const std::vector<std::uint8_t> bytes = read_file(path);
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return text.starts_with('{') ? parse_dials_experiments(bytes) : parse_crystfel_geometry(text);
}

}  // namespace

DetectorLayout read_geometry_file(
    const std::filesystem::path& path,
    const std::function<std::filesystem::path(const std::string&)>& mask_file) try {
  DetectorLayout layout = parse_geometry_file(path);
  layout.file = std::filesystem::absolute(path);
  if (const std::string fault = fault_of(layout, layout.extent()); !fault.empty()) throw InputError(fault);
  for (const StatedMask& mask : layout.masks) {
    if (mask.file.empty()) continue;
    // CrystFEL looks for a relative name in the working folder.
    const Bitmap flagged = read_stated_mask(mask_file(mask.file), mask, layout.paths.layer_height > 0);
    if (!whole_image(flagged.size).holds(whole_image(layout.extent())))
      throw InputError(mask.file + ": the mask is smaller than the panels");
    if (!layout.bad_pixels) layout.bad_pixels = Bitmap::cleared(layout.extent());
    layout.bad_pixels->add_corner(flagged);
  }
  return layout;
} catch (const InputError& error) {
  throw InputError(path.string() + ": " + error.what());
}

}  // namespace braggd
