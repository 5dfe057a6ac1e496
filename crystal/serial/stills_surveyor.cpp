// One still can mislead, so each sample is solved from the header on its own, and only a geometry that
// two of them agree on is taken up.
#include <algorithm>
#include <bit>

#include "crystal/serial/stills_surveyor.hpp"

namespace braggd {
namespace {

class StillsSurveyor final : public SeriesIndexer {
 public:
  explicit StillsSurveyor(Experiment header) : header_(std::move(header)) {}

  void learn(std::vector<FrameSpots> frames, const Indexer& indexer, IceRings ice, bool /*last*/) override {
    constexpr std::size_t fewest_for_a_sample = 25;
    constexpr unsigned eager_samples = 8;  // after these, hits that never index are sampled ever more rarely
    if (findings_.settled || frames.empty()) return;
    const SpotList list{header_, std::ranges::max(frames, {}, &FrameSpots::size)};
    if (list.spots.size() < fewest_for_a_sample ||
        (++chances_ > eager_samples && !std::has_single_bit(chances_)))
      return;
    if (const std::optional<ListSolution> solution = index_list(list, indexer, ice)) {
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
    const double agreement_mm = 2 * header_.geometry.detector.pixel_fast_mm;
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
  unsigned chances_{};
};

}  // namespace

std::unique_ptr<SeriesIndexer> make_stills_surveyor(const Experiment& header) {
  return std::make_unique<StillsSurveyor>(header);
}

}  // namespace braggd
