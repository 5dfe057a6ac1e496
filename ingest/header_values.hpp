// What the readers of streams and of files have in common, as they fill a header in.
#pragma once

#include <span>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// Throws CorruptFrame.
void take_mask(const Frame& image, SeriesHeader& header);

/// In pixels. Detectors send 0 for a value that was never set. A centre that is only half there, or is not a
/// number, is left unset and is doubted.
void take_beam_centre(double x, double y, SeriesHeader& header);

/// Doubts a wavelength that disagrees with the photons' energy. An energy of 0 is not stated.
void check_energy(double energy_ev, SeriesHeader& header);

/// For a header that gives the arm's angle, but not its axis.
void take_two_theta(double angle_deg, SeriesHeader& header);

/// DECTRIS's six direction cosines of the fast and slow axes. The beam centre, the distance and the pixels'
/// size must have been read.
void take_orientation(std::span<const double> cosines, SeriesHeader& header);

void note_several_panels(SeriesHeader& header);

}  // namespace braggd
