// A detector's panels as a header or a geometry file states them, and their conversion to and from a
// Geometry.
#pragma once

#include <fmt/format.h>

#include "model/experiment/bitmap.hpp"
#include "model/experiment/panels.hpp"

namespace braggd {

struct StatedPanel {
  std::string name;
  PixelBox box;       // of the image
  DetectorPose pose;  // in the laboratory, with its origin at the outer corner of the box's first pixel
};

/// Where a plain HDF5 file holds what an NXmx header would. Only a CrystFEL geometry has this.
struct StackPaths {
  std::string images;
  /// Datasets with a value for each shot, which are empty if the geometry states a number.
  std::string photon_energy, wavelength, camera_length;
  double electronvolts_per_unit = 1, angstroms_per_unit = 1, millimetres_per_unit = 1;  // of those three
  /// A frame may be several layers of this height, which are put one below the other. It is 0 if frames are
  /// flat.
  int layer_height{};

  /// The image's row at which a panel's layer begins.
  [[nodiscard]] int first_row_of(const PixelBox& panel) const {
    return layer_height > 0 ? panel.y0 - panel.y0 % layer_height : 0;
  }
};

/// A dataset of flags. A pixel is good if it has all the good bits and none of the bad bits.
struct StatedMask {
  std::string file, dataset;  // the file is empty if it is that of the images
  std::uint32_t good_bits{}, bad_bits{};
};

struct DetectorLayout {
  std::vector<StatedPanel> panels;
  float pixel_fast_mm{}, pixel_slow_mm{};
  std::vector<std::vector<int>> rigid_groups;  // as in PanelTable

  // The rest comes only from a geometry file.
  std::string file;
  std::optional<float> wavelength, gain;  // angstrom, and counts per photon
  float gain_per_ev{};                    // counts per electronvolt, if the gain is stated that way
  float sensor_thickness_mm{}, sensor_attenuation_per_mm{};  // the second is for that wavelength
  std::optional<std::uint32_t> saturation;                   // the largest valid count
  StackPaths paths;
  std::vector<StatedMask> masks;
  std::optional<Bitmap> bad_pixels;  // it reaches as far as the panels do
  std::string other_lines;           // of a CrystFEL geometry: those that refinement does not change

  /// The smallest image that holds all the panels.
  [[nodiscard]] ImageSize extent() const {
    ImageSize size;
    for (const StatedPanel& panel : panels)
      size = {std::max(size.width, panel.box.x1 + 1), std::max(size.height, panel.box.y1 + 1)};
    return size;
  }

  /// The plane of one panel, extended over the whole image.
  [[nodiscard]] Detector plane_of(const StatedPanel& panel) const {
    Detector plane{.pixel_fast_mm = pixel_fast_mm, .pixel_slow_mm = pixel_slow_mm, .pose = panel.pose};
    plane.pose.origin_mm =
        lab_position_mm(plane, {static_cast<float>(-panel.box.x0), static_cast<float>(-panel.box.y0)});
    return plane;
  }
};

/// Why the panels are impossible in images of this size, naming the first that is; empty if they are
/// possible.
inline std::string fault_of(const DetectorLayout& layout, ImageSize size) {
  constexpr float most_skew = 1e-3F;  // from unit length, and from a right angle
  constexpr float farthest_mm = 1e5F;
  if (layout.panels.empty() || layout.panels.size() > most_panels)
    return fmt::format("there are {} panels, where 1 to {} are allowed", layout.panels.size(), most_panels);
  for (const StatedPanel& panel : layout.panels) {
    const auto& [origin_mm, fast, slow] = panel.pose;
    if (panel.box.is_empty()) return fmt::format("panel {} has no pixels", panel.name);
    if (!whole_image(size).holds(panel.box))
      return fmt::format("panel {} lies outside the image, which is {} x {} pixels", panel.name, size.width,
                         size.height);
    if (!(std::fabs(norm(fast) - 1) + std::fabs(norm(slow) - 1) + std::fabs(dot(fast, slow)) < most_skew))
      return fmt::format("the edges of panel {} are not at right angles", panel.name);
    if (!(norm(origin_mm) < farthest_mm)) return fmt::format("panel {} is over 100 m away", panel.name);
    for (const StatedPanel& other : std::span(layout.panels.data(), &panel)) {
      if (!panel.box.within(other.box).is_empty())
        return fmt::format("panel {} overlaps panel {} in the image", panel.name, other.name);
    }
  }
  return "";
}

/// The panel that comes nearest to a beam along z.
inline const StatedPanel& central_panel(const DetectorLayout& layout) {
  return *std::ranges::max_element(layout.panels, {}, [&](const StatedPanel& panel) {
    const Detector plane = layout.plane_of(panel);
    const PixelPosition beam =
        path_to_face_mm(plane, {0, 0, 1}) > 0 ? beam_centre({.detector = plane}) : PixelPosition{};
    const auto held = [](float px, int first, int last) {
      return std::clamp(px, static_cast<float>(first), static_cast<float>(last + 1));
    };
    return unit(lab_position_mm(plane, {held(beam.x, panel.box.x0, panel.box.x1),
                                        held(beam.y, panel.box.y0, panel.box.y1)}))
        .z;
  });
}

/// Sets the geometry's reference plane and its table. One panel that fills the image needs no table.
inline void place_panels(const DetectorLayout& layout, Geometry& geometry) {
  Detector& reference = geometry.detector;
  reference.pixel_fast_mm = layout.pixel_fast_mm;
  reference.pixel_slow_mm = layout.pixel_slow_mm;
  reference.pose = layout.plane_of(central_panel(layout)).pose;
  if (layout.panels.front().box == whole_image({reference.width, reference.height})) return;
  const Mat3 frame = frame_of(reference);
  PanelTable table{.rigid_groups = layout.rigid_groups};
  for (const StatedPanel& panel : layout.panels) {
    const auto [origin_mm, fast, slow] = layout.plane_of(panel).pose;
    table.panels.push_back(
        {panel.box,
         {project(frame, origin_mm - reference.pose.origin_mm), project(frame, fast), project(frame, slow)}});
    table.names.push_back(panel.name);
  }
  geometry.table = std::make_shared<const PanelTable>(std::move(table));
}

/// A geometry's panels, where they stand in the laboratory.
inline DetectorLayout layout_of(const Geometry& geometry) {
  const Detector& reference = geometry.detector;
  DetectorLayout layout{.pixel_fast_mm = reference.pixel_fast_mm,
                        .pixel_slow_mm = reference.pixel_slow_mm,
                        .wavelength = geometry.wavelength,
                        .sensor_thickness_mm = reference.thickness_mm,
                        .sensor_attenuation_per_mm = reference.attenuation_per_mm};
  if (!geometry.table)
    layout.panels = {{"p0", whole_image({reference.width, reference.height}), reference.pose}};
  for (std::size_t i = 0; geometry.table && i < geometry.table->panels.size(); ++i) {
    const Panel& panel = geometry.table->panels[i];
    Detector plane = plane_of(reference, panel);
    plane.pose.origin_mm =
        lab_position_mm(plane, {static_cast<float>(panel.box.x0), static_cast<float>(panel.box.y0)});
    layout.panels.push_back({geometry.table->names[i], panel.box, plane.pose});
  }
  return layout;
}

/// The same geometry, with its reference plane back on the central panel, which refinement may have moved.
inline Geometry on_central_panel(Geometry geometry) {
  if (geometry.table) place_panels(layout_of(geometry), geometry);
  return geometry;
}

/// Turns the panels about the sample, so that a refined `beam` comes to lie along z.
inline DetectorLayout with_beam_along_z(DetectorLayout layout, Vec3 beam) {
  const Vec3 axis = cross(beam, {0, 0, 1});
  if (!(norm(axis) > 0)) return layout;
  const Mat3 turn = rotation(unit(axis), std::atan2(norm(axis), beam.z));
  for (StatedPanel& panel : layout.panels)
    panel.pose = {turn * panel.pose.origin_mm, turn * panel.pose.fast, turn * panel.pose.slow};
  return layout;
}

}  // namespace braggd
