#include "ingest/header_values.hpp"

#include <fmt/format.h>

#include "codec/decode.hpp"

namespace braggd {

void take_mask(const Frame& image, SeriesHeader& header) {
  DecodedMask mask = decode_mask(image);
  header.mask = std::make_shared<const Bitmap>(std::move(mask.rejected));
  header.annotated = std::make_shared<const Bitmap>(std::move(mask.annotated));
}

void take_frame_count(double images, double triggers, SeriesHeader& header) {
  if (images >= 1)
    header.frames_expected = std::llround(std::min(images * std::max(triggers, 1.0), most_stated_frames));
}

void take_beam_centre(double x, double y, SeriesHeader& header) {
  if (x == 0 && y == 0) return;
  if (x != 0 && y != 0 && std::fabs(x) < implausible_magnitude && std::fabs(y) < implausible_magnitude) {
    header.stated.beam_centre = {static_cast<float>(x), static_cast<float>(y)};
  } else {
    header.beam_centre_doubt = fmt::format("The beam centre is given as {:.5g},{:.5g}.", x, y);
  }
}

void check_energy(double energy_ev, SeriesHeader& header) {
  constexpr double relative_tolerance = 0.005;  // cell edges are wrong by the same fraction
  if (energy_ev <= 0 || !header.stated.wavelength) return;
  const double from_energy = electronvolt_angstroms / energy_ev;
  if (std::fabs(*header.stated.wavelength / from_energy - 1) > relative_tolerance)
    header.wavelength_doubt =
        fmt::format("The wavelength is {:.4g} Å, but the energy of {:.6g} eV means {:.4g} Å.",
                    *header.stated.wavelength, energy_ev, from_energy);
}

void take_two_theta(double angle_deg, SeriesHeader& header) {
  constexpr double negligible_deg = 0.1;  // refinement absorbs so small a tilt
  if (std::fabs(angle_deg) > negligible_deg) header.two_theta_rad = radians(angle_deg);
}

void require_two_theta_axis(SeriesHeader& header) {
  if (header.two_theta_rad != 0)
    header.why_no_pose = fmt::format(
        "The header has a two-theta of {:.4g}°, but not the arm's axis; give two_theta_axis or "
        "detector_pose.",
        degrees(header.two_theta_rad));
}

void take_orientation(std::span<const double> cosines, SeriesHeader& header) {
  constexpr float cosine_tolerance = 1e-3F;  // allows for cosines that were written with few decimals
  if (cosines.size() != 6) return;
  const auto axis_at = [&](std::size_t i) {
    return Vec3{static_cast<float>(cosines[i]), static_cast<float>(cosines[i + 1]),
                static_cast<float>(cosines[i + 2])};
  };
  const Vec3 fast = axis_at(0);
  const Vec3 slow = axis_at(3);
  const DetectorPose facing;
  if (norm(fast) + norm(slow) == 0 || norm(fast - facing.fast) + norm(slow - facing.slow) < cosine_tolerance)
    return;
  Settings& stated = header.stated;
  const bool is_orthonormal = std::max({std::fabs(norm(fast) - 1), std::fabs(norm(slow) - 1),
                                        std::fabs(dot(fast, slow))}) < cosine_tolerance;
  if (!is_orthonormal || !stated.beam_centre || !stated.distance_mm) {
    header.why_no_pose = "The header turns the detector, but does not place it; give detector_pose.";
    return;
  }
  const Vec3 origin = Vec3{0, 0, *stated.distance_mm} -
                      fast * (stated.beam_centre->x * header.sensor.pixel_fast_mm) -
                      slow * (stated.beam_centre->y * header.sensor.pixel_slow_mm);
  stated = overlay(stated, {.detector_pose = DetectorPose{origin, unit(fast), unit(slow)}});
  // A tilted orientation already includes the two-theta arm's rotation, so the pose is known after all.
  if (std::fabs(fast.z) + std::fabs(slow.z) > cosine_tolerance)
    header.forget_doubts({.detector_pose = stated.detector_pose});
}

void note_several_panels(SeriesHeader& header) {
  header.why_no_pose =
      "The detector has several panels that its header does not place in the image; give --geometry.";
}

}  // namespace braggd
