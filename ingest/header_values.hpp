// Steps that the stream readers and the file readers share as they fill in a series' header.
#pragma once

#include <span>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// Any number in a header or a setting must be smaller than this in magnitude. No real value comes near the
/// bound, which rejects NaN, infinity and garbage before they are cast to a float or an integer.
constexpr double implausible_magnitude = 1e12;

/// Caps nimages × ntrigger, so that the product can be rounded to a 64-bit integer.
constexpr double most_stated_frames = 1e15;

/// Decodes a detector's pixel mask into `header.mask` and `header.annotated`. Throws CorruptFrame.
void take_mask(const Frame& image, SeriesHeader& header);

/// From DECTRIS's `nimages` and `ntrigger`, either of which is 0 if it is not stated.
void take_frame_count(double images, double triggers, SeriesHeader& header);

/// `x` and `y` are in pixels. Detectors send 0 for a value that was never set. If only one coordinate is 0,
/// or either is not a plausible number, the centre is left unset and `header.beam_centre_doubt` says why.
void take_beam_centre(double x, double y, SeriesHeader& header);

/// Sets `header.wavelength_doubt` if the wavelength disagrees with the photon energy. An energy of 0 means
/// that none was stated.
void check_energy(double energy_ev, SeriesHeader& header);

/// For a header that gives the two-theta arm's angle but not its axis.
void take_two_theta(double angle_deg, SeriesHeader& header);

/// For files, whose makers disagree on the arm's axis: if the arm is turned, the detector's pose is unknown
/// until a setting gives that axis.
void require_two_theta_axis(SeriesHeader& header);

/// Sets the detector's pose from DECTRIS's six direction cosines of the fast and slow axes. The beam centre,
/// the distance and the pixel size must already be in `header`.
void take_orientation(std::span<const double> cosines, SeriesHeader& header);

/// Marks the detector's pose as unknown, because the header has several panels that cannot be placed.
void note_several_panels(SeriesHeader& header);

}  // namespace braggd
