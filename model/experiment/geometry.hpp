// The beam, the detector and the spindle, in the NeXus frame: z along the beam, y up.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/experiment/pixel_box.hpp"
#include "support/vector.hpp"

namespace braggd {

/// A position on the image, in pixels. The first pixel's centre is (0.5, 0.5).
struct PixelPosition {
  float x{}, y{};
};

inline bool are_within(PixelPosition a, PixelPosition b, float distance_px) {
  return square(a.x - b.x) + square(a.y - b.y) < square(distance_px);
}

struct DetectorPose {
  Vec3 origin_mm;  // outer corner of the first pixel
  Vec3 fast{-1, 0, 0};
  Vec3 slow{0, -1, 0};
};

/// A flat grid of pixels: a whole detector, or the plane of one of its panels, extended over the whole image.
struct Detector {
  int width{}, height{};  // pixels
  float pixel_fast_mm{}, pixel_slow_mm{};
  DetectorPose pose;
  float thickness_mm{};  // 0: no parallax
  float attenuation_per_mm{};
};

/// One flat part of a detector. Its pose is that of the image's first pixel, if the panel reached so far. The
/// pose is in the frame of the detector's reference plane, so that the panels follow when that is moved: it
/// is measured from the plane's origin, along its fast edge, its slow edge and its normal.
struct Panel {
  PixelBox box;  // of the image
  DetectorPose pose;
};

/// Every ray is tested against every panel, and the panels are refined together, so their number is bounded.
constexpr std::size_t most_panels = 512;

struct PanelTable {
  std::vector<Panel> panels;
  std::vector<std::string> names;
  std::vector<std::vector<int>> rigid_groups;  // the numbers of panels that tend to move together
};

/// A Geometry that does not own its panels, which may therefore be in a GPU's memory.
struct GeometryView {
  float wavelength{};
  Vec3 beam{0, 0, 1};
  Detector detector;
  std::span<const Panel> panels;
};

struct Geometry {
  float wavelength{};  // angstrom
  Vec3 beam{0, 0, 1};  // unit vector, in the direction in which the photons travel
  /// With several panels, this is their reference plane: that of the panel nearest to the beam, as it was
  /// stated. Going from a pixel to a ray or back then needs the functions of panels.hpp.
  Detector detector;
  std::shared_ptr<const PanelTable> table;  // null for one flat panel

  operator GeometryView() const {
    return {wavelength, beam, detector, table ? std::span(table->panels) : std::span<const Panel>()};
  }
};

/// hc: a photon's energy times its wavelength.
constexpr double electronvolt_angstroms = 12398.4198;

constexpr Vec3 default_rotation_axis{-1, 0, 0};

/// Screening shots: a few frames from each of several angles.
struct Wedges {
  int frames{};  // in each wedge
  std::vector<double> starts_rad;
};

struct Goniometer {
  Vec3 axis = default_rotation_axis;
  double start_rad{};
  double step_rad{};  // 0 for stills
  std::optional<Wedges> wedges;
  /// How the axes that stand still, such as kappa and phi, turn the sample: from its orientation with all the
  /// axes at 0, to that with only the scanned axis at 0. Empty if it is not known.
  std::optional<Mat3> mount;

  /// `frames` counts from the start of frame 0, so frame 3's middle is 3.5.
  [[nodiscard]] double angle_rad(double frames) const {
    if (!wedges) return start_rad + frames * step_rad;
    const double wedge = std::clamp(std::floor(frames / wedges->frames), 0.0,
                                    static_cast<double>(wedges->starts_rad.size() - 1));
    return wedges->starts_rad[static_cast<std::size_t>(wedge)] + (frames - wedge * wedges->frames) * step_rad;
  }

  /// The rotation that takes the crystal from its orientation at this frame position back to angle 0.
  [[nodiscard]] Mat3 rotation_to_zero(double frames) const { return rotation(axis, -angle_rad(frames)); }

  /// The axis times a frame's width in radians.
  [[nodiscard]] Vec3 rotation_per_frame() const { return axis * static_cast<float>(step_rad); }
};

struct Experiment {
  Geometry geometry;
  Goniometer goniometer;
};

BRAGGD_HD inline Vec3 normal(const Detector& detector) {
  return cross(detector.pose.fast, detector.pose.slow);
}

/// From the sample to the detector's plane.
BRAGGD_HD inline float distance_mm(const Detector& detector) {
  return std::fabs(dot(detector.pose.origin_mm, normal(detector)));
}

BRAGGD_HD inline Vec3 lab_position_mm(const Detector& detector, PixelPosition at) {
  return detector.pose.origin_mm + detector.pose.fast * (at.x * detector.pixel_fast_mm) +
         detector.pose.slow * (at.y * detector.pixel_slow_mm);
}

/// The pixel position of a laboratory point, projected perpendicularly on to the detector's plane.
BRAGGD_HD inline PixelPosition pixel_position(const Detector& detector, Vec3 lab_mm) {
  const Vec3 from_origin = lab_mm - detector.pose.origin_mm;
  return {dot(from_origin, detector.pose.fast) / detector.pixel_fast_mm,
          dot(from_origin, detector.pose.slow) / detector.pixel_slow_mm};
}

/// The distance along a unit ray to the sensor's front face. It is not positive if the ray heads away.
BRAGGD_HD inline float path_to_face_mm(const Detector& detector, Vec3 ray) {
  return dot(detector.pose.origin_mm, normal(detector)) / dot(ray, normal(detector));
}

/// The mean path of a ray inside the sensor before it is recorded, which causes parallax.
BRAGGD_HD inline float path_in_sensor_mm(const Detector& detector, Vec3 ray) {
  if (detector.thickness_mm <= 0 || detector.attenuation_per_mm <= 0) return 0;
  const float through = detector.thickness_mm / std::fabs(dot(ray, normal(detector)));
  const float mean_free = 1 / detector.attenuation_per_mm;
  return mean_free - (through + mean_free) * std::exp(-through * detector.attenuation_per_mm);
}

/// Where a unit ray is recorded, with parallax. A ray that heads away gets a position outside the image.
BRAGGD_HD inline PixelPosition recorded_position(const Detector& detector, Vec3 ray) {
  const float to_face = path_to_face_mm(detector, ray);
  if (!(to_face > 0)) return {-1, -1};
  return pixel_position(detector, ray * (to_face + path_in_sensor_mm(detector, ray)));
}

/// The unit ray that is recorded at a position, corrected for parallax.
BRAGGD_HD inline Vec3 ray_to(const Detector& detector, PixelPosition at) {
  const Vec3 recorded = lab_position_mm(detector, at);
  const Vec3 rough = unit(recorded);
  const Vec3 in_plane = rough - normal(detector) * dot(rough, normal(detector));
  return unit(recorded - in_plane * path_in_sensor_mm(detector, rough));
}

BRAGGD_HD inline bool contains(const Detector& detector, PixelPosition at) {
  return at.x >= 0 && at.y >= 0 && at.x < static_cast<float>(detector.width) &&
         at.y < static_cast<float>(detector.height);
}

/// The scattering vector q of a unit ray, in 1/angstrom. Its length is 1/d.
BRAGGD_HD inline Vec3 scattering_vector(const GeometryView& geometry, Vec3 ray) {
  return (ray - geometry.beam) / geometry.wavelength;
}

/// With several panels, this lies on their reference plane, and need not be on a panel.
BRAGGD_HD inline PixelPosition beam_centre(const GeometryView& geometry) {
  return pixel_position(geometry.detector, geometry.beam * path_to_face_mm(geometry.detector, geometry.beam));
}

}  // namespace braggd
