// One still can mislead, so each sampled still is indexed on its own, starting from the header. A geometry is
// accepted only when two stills agree on the beam centre.
#include <algorithm>
#include <bit>

#include "crystal/serial/stills_surveyor.hpp"

namespace braggd {
namespace {

class StillsSurveyor final : public SeriesIndexer {
 public:
  explicit StillsSurveyor(Experiment header) : header_(std::move(header)) {}

  void learn(std::vector<FrameSpots> frames, const Indexer& indexer, IceRings ice, bool /*last*/) override {
    constexpr std::size_t fewest_for_a_sample = 25;  // spots; fewer seldom fix both lattice and beam
    // After this many chances, only the 16th, 32nd and so on are taken (`has_single_bit` tests for a power of
    // two), so that unindexable hits cost little.
    constexpr unsigned eager_samples = 8;
    if (findings_.settled || frames.empty()) return;
    const SpotList list{header_, std::ranges::max(frames, {}, &FrameSpots::size)};
    if (list.spots.size() < fewest_for_a_sample ||
        (++chances_ > eager_samples && !std::has_single_bit(chances_)))
      return;
    if (const std::optional<ListSolution> solution = index_list(list, indexer, ice, background())) {
      Sample sample{solution->refined.fit.correction};
      sample.crystal.add(solution->lattices.front().fit, solution->reciprocal_spots, list.spots);
      sample.crystal.rotations = solution->lattices.front().symmetry.rotations;
      compare(std::move(sample));
    }
  }

 private:
  struct Sample {
    GeometryCorrection correction;
    CrystalSpots crystal;
  };

  void compare(Sample sample) {
    constexpr int agreement_px = 2;  // empirical: above one still's error, and below a shift by one index
    const double agreement_mm = agreement_px * header_.geometry.detector.pixel_fast_mm;
    // A correction's first two terms are the detector's shift in its own plane, in mm.
    const auto other = std::ranges::find_if(samples_, [&](const Sample& each) {
      return std::hypot(each.correction[0] - sample.correction[0],
                        each.correction[1] - sample.correction[1]) < agreement_mm;
    });
    if (other == samples_.end()) return samples_.push_back(std::move(sample));
    std::array crystals{other->crystal, sample.crystal};
    findings_ = {.refined = RefinedExperiment{header_, fit_geometry(header_, sample.correction, crystals)},
                 .settled = true};
  }

  Experiment header_;
  std::vector<Sample> samples_;
  unsigned chances_{};  // the calls so far that had a still with enough spots
};

}  // namespace

std::unique_ptr<SeriesIndexer> make_stills_surveyor(const Experiment& header) {
  return std::make_unique<StillsSurveyor>(header);
}

}  // namespace braggd
