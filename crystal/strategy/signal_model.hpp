// How strong a data set's reflections will be, from the strength of the screening shots' reflections.
#pragma once

#include <span>
#include <vector>

#include "model/experiment/bitmap.hpp"
#include "model/experiment/geometry.hpp"
#include "model/results/frame_result.hpp"

namespace braggd {

/// The frames of a rotation that is being planned.
struct PlannedFrames {
  double oscillation_deg{};
  double exposure_factor{};    // of one frame's photons, over those of a screening frame
  double background_factor{};  // of a pixel's background, from moving the detector
  double multiplicity{};
};

/// The r.m.s. angle over which a reflection at `inverse_d` passes through the Ewald sphere.
double rocking_sigma_deg(const Spread& spread, double inverse_d);

/// A Wilson line through the counts of the screening shots' reflections, and the background beneath them.
class SignalModel {
 public:
  /// `crystals` has the strongest crystal of each indexed frame, and must not be empty. `gain` is in counts
  /// per photon.
  SignalModel(std::span<const IndexedCrystal> crystals, const GeometryView& geometry, double gain);

  /// The mean I/sigma of merged reflections at `inverse_d`, from counting statistics alone.
  [[nodiscard]] double i_over_sigma(double inverse_d, const PlannedFrames& frames) const;
  /// The line is not trusted beyond this 1/d. It is 0 if the shots are too weak to give a line.
  [[nodiscard]] double reach() const { return reach_; }
  [[nodiscard]] const Spread& spread() const { return spread_; }

 private:
  struct Shell {
    double inverse_d{};
    double photons{}, variance{};  // of a whole reflection, if a frame turned by one degree
    double background_variance{};  // of one reflection on one frame
  };

  void fit_line();

  std::vector<Shell> shells_;
  Spread spread_;
  double intercept_{}, slope_{};  // of ln(photons / d) against 1/d^2
  double reach_{};
};

}  // namespace braggd
