// Learning a series' geometry, and a rotation's lattices, from many frames together.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "crystal/indexing/list_indexer.hpp"
#include "crystal/series/join_spots.hpp"
#include "model/interface.hpp"

namespace braggd {

struct Findings {
  std::optional<RefinedExperiment> refined;
  std::vector<KnownCrystal> tracked;  // as last seen, strongest first
  std::vector<Lattice> lattices;      // the same crystals over the series so far
  bool settled{};                     // sure enough to tell the beamline
};

class SeriesIndexer : public Interface {
 public:
  /// Takes the next frames, in order. With `last`, no more will come.
  virtual void learn(std::vector<FrameSpots> frames, const Indexer& indexer, IceRings ice, bool last) = 0;

  [[nodiscard]] const Findings& findings() const { return findings_; }

 protected:
  Findings findings_;
};

/// Locks on to a turning crystal within its first degrees, and follows it.
std::unique_ptr<SeriesIndexer> make_sweep_tracker(const Experiment& header);

/// Checks the header against a few of the best stills.
std::unique_ptr<SeriesIndexer> make_stills_surveyor(const Experiment& header);

}  // namespace braggd
