#include "pipeline/advice/geometry_warnings.hpp"

#include <fmt/format.h>

namespace braggd {
namespace {

// Smaller errors in a header are usual, and refinement absorbs them.
constexpr double tolerable_beam_error_px = 2.5;
constexpr double tolerable_distance_error = 0.008;  // a fraction of the stated distance
constexpr double significant_sigmas = 3;  // a shift must also exceed this many of its standard errors

Advice axis_warning(Vec3 stated, Vec3 found) {
  constexpr float reversed_cosine = -0.5F;  // halfway between a right angle (0) and a reversal (-1)
  // Adding 0.0F turns -0 into 0 for printing.
  return {"axis_reversed",
          fmt::format("The rotation axis is {}: the data fit {:.3g},{:.3g},{:.3g}.",
                      dot(stated, found) < reversed_cosine ? "reversed" : "at right angles to the stated one",
                      found.x + 0.0F, found.y + 0.0F, found.z + 0.0F),
          {{"axis_x", found.x}, {"axis_y", found.y}, {"axis_z", found.z}}};
}

}  // namespace

std::vector<Advice> header_warnings(const Experiment& header, const RefinedExperiment& refined) {
  const Experiment found = refined.experiment();
  const GeometryCorrection& sigmas = refined.fit.sigmas;
  std::vector<Advice> warnings;
  if (found.goniometer.axis != header.goniometer.axis)
    warnings.push_back(axis_warning(header.goniometer.axis, found.goniometer.axis));

  const PixelPosition stated_centre = beam_centre(header.geometry);
  const PixelPosition centre = beam_centre(found.geometry);
  const double off_px = std::hypot(centre.x - stated_centre.x, centre.y - stated_centre.y);
  if (off_px > std::max(tolerable_beam_error_px, significant_sigmas * std::hypot(sigmas[0], sigmas[1]) /
                                                     header.geometry.detector.pixel_fast_mm)) {
    warnings.push_back(
        {"beam_centre_off",
         fmt::format("The beam centre is at {:.1f},{:.1f}, which is {:.1f} pixels from the stated one.",
                     centre.x, centre.y, off_px),
         {{"beam_x_px", centre.x}, {"beam_y_px", centre.y}, {"offset_px", off_px}}});
  }

  const double stated_mm = distance_mm(header.geometry.detector);
  const double found_mm = distance_mm(found.geometry.detector);
  if (std::fabs(found_mm - stated_mm) >
      std::max(tolerable_distance_error * stated_mm, significant_sigmas * sigmas[2])) {
    warnings.push_back(
        {"distance_off",
         fmt::format("The detector is at {:.1f} mm, not at the stated {:.1f} mm.", found_mm, stated_mm),
         {{"distance_mm", found_mm}, {"stated_mm", stated_mm}}});
  }
  return warnings;
}

Advice harmonic_warning(const Harmonic& harmonic) {
  return {"harmonic",
          fmt::format(
              "The beam has a harmonic at {} of its wavelength, which diffracts about {:.2g} % as strongly.",
              harmonic.order == 2 ? "half" : "a third", 100 * harmonic.share),
          {{"order", harmonic.order}, {"share", harmonic.share}}};
}

}  // namespace braggd
