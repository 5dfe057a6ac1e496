// From a pixel to a ray and back, on a detector of any number of panels.
#pragma once

#include <limits>

#include "model/experiment/geometry.hpp"

namespace braggd {

/// Its columns are the plane's fast edge, slow edge and normal.
BRAGGD_HD inline Mat3 frame_of(const Detector& plane) {
  return {plane.pose.fast, plane.pose.slow, normal(plane)};
}

BRAGGD_HD inline Detector plane_of(Detector reference, const Panel& panel) {
  const Mat3 frame = frame_of(reference);
  reference.pose = {reference.pose.origin_mm + frame * panel.pose.origin_mm, frame * panel.pose.fast,
                    frame * panel.pose.slow};
  return reference;
}

/// The number of the panel that holds a position, or else of the nearest one. It is 0 if there is no table.
BRAGGD_HD inline int panel_number(std::span<const Panel> panels, PixelPosition at) {
  const auto x = static_cast<int>(std::floor(at.x));
  const auto y = static_cast<int>(std::floor(at.y));
  int nearest = 0;
  int least_px = std::numeric_limits<int>::max();
  for (int i = 0; i < static_cast<int>(panels.size()) && least_px > 0; ++i) {
    const PixelBox box = panels[i].box;
    const int outside_px = std::max(std::max(box.x0 - x, x - box.x1), std::max(box.y0 - y, y - box.y1));
    if (outside_px >= least_px) continue;
    least_px = outside_px;
    nearest = i;
  }
  return nearest;
}

BRAGGD_HD inline PixelBox panel_box_at(std::span<const Panel> panels, PixelPosition at) {
  return panels.empty() ? any_image() : panels[panel_number(panels, at)].box;
}

/// The plane of the panel at a position.
BRAGGD_HD inline Detector plane_at(const GeometryView& geometry, PixelPosition at) {
  return geometry.panels.empty()
             ? geometry.detector
             : plane_of(geometry.detector, geometry.panels[panel_number(geometry.panels, at)]);
}

BRAGGD_HD inline Vec3 ray_to(const GeometryView& geometry, PixelPosition at) {
  return ray_to(plane_at(geometry, at), at);
}

struct PanelHit {
  PixelPosition at;
  int panel = -1;  // -1 if the ray misses the detector
};

/// Where a unit ray is recorded, with parallax. If panels hide each other, the nearest one takes the ray.
BRAGGD_HD inline PanelHit hit_of(const GeometryView& geometry, Vec3 ray) {
  const Detector& reference = geometry.detector;
  if (geometry.panels.empty()) {
    const PixelPosition at = recorded_position(reference, ray);
    return {at, contains(reference, at) ? 0 : -1};
  }
  // Each panel is tested in the reference plane's own frame and without parallax, which is far cheaper.
  const Vec3 sample_mm = -project(frame_of(reference), reference.pose.origin_mm);
  const Vec3 along = project(frame_of(reference), ray);
  const float margin_px = 1 + reference.thickness_mm / reference.pixel_fast_mm;  // no less than the parallax
  PanelHit hit;
  float nearest_mm = std::numeric_limits<float>::max();
  for (int i = 0; i < static_cast<int>(geometry.panels.size()); ++i) {
    const auto& [box, pose] = geometry.panels[i];
    const Vec3 across = cross(pose.fast, pose.slow);
    const float path_mm = dot(pose.origin_mm - sample_mm, across) / dot(along, across);
    const Vec3 on_face_mm = sample_mm + along * path_mm - pose.origin_mm;
    const auto is_between = [=](float px, int first, int last) {
      return px > static_cast<float>(first) - margin_px && px < static_cast<float>(last + 1) + margin_px;
    };
    if (!(is_between(dot(on_face_mm, pose.fast) / reference.pixel_fast_mm, box.x0, box.x1) &&
          is_between(dot(on_face_mm, pose.slow) / reference.pixel_slow_mm, box.y0, box.y1) && path_mm > 0 &&
          path_mm < nearest_mm))
      continue;
    const PixelPosition at = recorded_position(plane_of(reference, geometry.panels[i]), ray);
    if (!box.holds(static_cast<int>(std::floor(at.x)), static_cast<int>(std::floor(at.y)))) continue;
    nearest_mm = path_mm;
    hit = {at, i};
  }
  return hit;
}

/// The plane of the panel that records a ray; the reference plane if none does.
BRAGGD_HD inline Detector plane_along(const GeometryView& geometry, Vec3 ray) {
  const int panel = geometry.panels.empty() ? -1 : hit_of(geometry, ray).panel;
  return panel < 0 ? geometry.detector : plane_of(geometry.detector, geometry.panels[panel]);
}

/// How a position lies on its panel, for whatever is shaped by the beam and the crystal and not by the panel.
struct SpotPlace {
  /// Points away from the beam, along the panel's edges. Its length is the distance from the beam, in pixels.
  PixelPosition from_beam;
  PixelPosition reference_x{1, 0}, reference_y{0, 1};  // the reference plane's edges, along the panel's
};

BRAGGD_HD inline SpotPlace place_of(const GeometryView& geometry, PixelPosition at) {
  if (geometry.panels.empty()) {
    const PixelPosition beam = beam_centre(geometry);
    return {{at.x - beam.x, at.y - beam.y}};
  }
  const Detector plane = plane_at(geometry, at);
  const Vec3 position_mm = lab_position_mm(plane, at);
  const Vec3 ray = unit(position_mm);
  const auto direction_on_panel = [&](Vec3 step, float length) {
    constexpr float least_divisor = 1e-12F;  // guards against division by zero
    const Vec3 moved =
        project(frame_of(plane), step - ray * (dot(step, normal(plane)) / dot(ray, normal(plane))));
    const float factor = length / (std::hypot(moved.x, moved.y) + least_divisor);
    return PixelPosition{moved.x * factor, moved.y * factor};
  };
  const PixelPosition x = direction_on_panel(geometry.detector.pose.fast, 1);
  // A panel may be read out as seen from behind, which mirrors its image.
  const float hand =
      dot(ray, normal(plane)) * dot(geometry.beam, normal(geometry.detector)) < 0 ? -1.0F : 1.0F;
  return {direction_on_panel(ray * dot(ray, geometry.beam) - geometry.beam,
                             norm(cross(position_mm, geometry.beam)) / plane.pixel_fast_mm),
          x,
          {-hand * x.y, hand * x.x}};
}

}  // namespace braggd
