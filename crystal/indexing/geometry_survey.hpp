// Finds the detector's place when its header is too wrong for the spots to be indexed as they are: a beam
// centre anywhere on the detector, a distance that is several percent off, or a tilt of some degrees.
//
// Near any point of the detector the spots form a lattice, whatever the geometry. So a lattice is found in
// the spots nearest to a guessed centre, and grown outwards while the geometry is refined.
#pragma once

#include <optional>
#include <vector>

#include "crystal/indexing/geometry_fit.hpp"
#include "crystal/indexing/ring_centre.hpp"
#include "model/backend/lattice_search.hpp"
#include "model/results/snapshot.hpp"

namespace braggd {

class GeometrySurvey {
 public:
  /// `background` may be null. The list must not be empty, and must outlive the survey.
  GeometrySurvey(const SpotList& list, LatticeSearch& search, IceRings known_ice, const CountMap* background);

  /// The likeliest geometry in which some lattice fits a thin wedge of the spots.
  std::optional<GeometryCorrection> find();

  /// The log odds of a geometry, in which a lattice has this evidence from so many spots. Any lattice point
  /// can pass for the origin of a still if the detector is tilted to suit, so the priors count too.
  [[nodiscard]] double merit(const GeometryCorrection& correction, double evidence, std::size_t spots) const;

 private:
  struct Grown {
    GeometryCorrection correction;
    double merit{};
    bool explains_most{};
  };
  /// A place where the beam may well be.
  struct Hint {
    PixelPosition centre;
    double sigma_px{};
    double log_odds{};  // of a beam just there, against a beam just where the header says
  };

  [[nodiscard]] std::vector<ReciprocalSpot> map_wedge(const GeometryCorrection& correction) const;
  [[nodiscard]] GeometryCorrection centred_on(PixelPosition centre, double added_distance_mm) const;
  [[nodiscard]] std::optional<Grown> grow(GeometryCorrection correction) const;
  void search_near(const GeometryCorrection& guess);
  [[nodiscard]] bool is_done() const;

  const SpotList& list_;
  LatticeSearch& search_;
  IceRings known_ice_;
  std::vector<SpotCentroid> wedge_;
  std::vector<Hint> hints_;              // the background's comes first
  std::vector<PixelPosition> searched_;  // the centres near which origins have been tried
  std::optional<Grown> best_;
};

/// Whether the tilt or the distance is further from the header's than is usual. A wrong origin needs a tilt.
bool is_unusual_pose(const Detector& header, const GeometryCorrection& correction);

}  // namespace braggd
