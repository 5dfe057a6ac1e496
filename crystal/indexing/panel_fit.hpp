// Refines where each panel lies, against indexed crystals. A panel may shift in its own plane and turn about
// its middle. It is restrained to its stated place, which therefore holds wherever spots are few.
#pragma once

#include <span>
#include <vector>

#include "crystal/indexing/list_indexer.hpp"

namespace braggd {

class PanelFit {
 public:
  /// Moves the panels of `refined.stated`, and does nothing if there is only one. The crystals' A matrices
  /// must have been refined in `refined`. The crystals of earlier calls still count, for the fraction `kept`
  /// of their weight.
  void refine(RefinedExperiment& refined, std::span<const CrystalSpots> crystals, double kept = 0);

 private:
  [[nodiscard]] PanelTable moved_panels(const Detector& reference) const;

  std::shared_ptr<const PanelTable> stated_;
  std::vector<double> moves_;  // for each panel, its shifts in x and y, in pixels, and its turn in radians
  std::vector<double> normal_, pull_;  // as in GeometryEvidence
  std::vector<double> restraints_;     // the matrix that holds the panels near their stated places
};

}  // namespace braggd
