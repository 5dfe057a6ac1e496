#include "cpu/lattice_search.hpp"

#include <fftw3.h>

#include <algorithm>
#include <map>
#include <vector>

#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/orientation_scores.hpp"
#include "crystal/numerics/vector_columns.hpp"

namespace braggd::cpu {
namespace {

struct ComplexBin {
  float x, y;
};

using ComplexRow = std::unique_ptr<ComplexBin, decltype(&fftwf_free)>;

/// With one more than the longest, so that frequency 0 has an opposite.
ComplexRow make_row() {
  return {static_cast<ComplexBin*>(fftwf_malloc((histogram_lengths.back() + 1) * sizeof(ComplexBin))),
          fftwf_free};
}
fftwf_complex* for_fftw(const ComplexRow& row) { return reinterpret_cast<fftwf_complex*>(row.get()); }

/// Shared, since only FFTW's execution is safe on several threads. They are estimated, not
/// measured, so that every run takes the same plan and rounds alike.
const std::map<int, fftwf_plan>& plans() {
  static const auto* const by_length = [] {
    const ComplexRow histogram = make_row();
    const ComplexRow spectrum = make_row();
    std::map<int, fftwf_plan> made;
    for (const int bins : histogram_lengths) {
      made[bins] =
          fftwf_plan_dft_1d(bins, for_fftw(histogram), for_fftw(spectrum), FFTW_FORWARD, FFTW_ESTIMATE);
    }
    return new auto(std::move(made));  // plans last as long as the process
  }();
  return *by_length;
}

/// The two directions are counted in the real and the imaginary parts.
BRAGGD_VECTORISED void fill_histograms(const VectorColumns& vectors, std::span<const Vec3> pair,
                                       const HistogramLayout& layout, int* __restrict bin_of,
                                       ComplexBin* histograms) {
  const int count = vectors.size();
  const Vec3 first = pair[0] * layout.bins_per_unit, second = pair[1] * layout.bins_per_unit;
  for (int i = 0; i < count; ++i) {
    bin_of[i] = histogram_bin(first, vectors[i], layout.bins);
    bin_of[count + i] = histogram_bin(second, vectors[i], layout.bins);
  }
  std::fill_n(histograms, layout.bins, ComplexBin{});
  for (int i = 0; i < count; ++i) {
    histograms[bin_of[i]].x += 1;
    histograms[bin_of[count + i]].y += 1;
  }
}

/// `powers` has room for `layout.bins + 2`, and `opposites` for half as many.
BRAGGD_VECTORISED void find_pair_peaks(ComplexBin* __restrict spectrum, ComplexBin* __restrict opposites,
                                       std::span<const Vec3> pair, const HistogramLayout& layout,
                                       float* __restrict powers, DirectionPeak* peaks) {
  const int count = layout.last_frequency + 2;
  const int bins = layout.bins;
  spectrum[bins] = spectrum[0];
  // Apart, since one loop that reads both ways does not vectorise.
  for (int frequency = 0; frequency < count; ++frequency)
    std::memcpy(opposites + frequency, spectrum + (bins - frequency), sizeof(ComplexBin));
  for (int frequency = 0; frequency < count; ++frequency) {
    const PowerPair both = separate_powers(spectrum[frequency], opposites[frequency]);
    powers[frequency] = both.first;
    powers[count + frequency] = both.second;
  }
  for (int i = 0; i < 2; ++i)
    peaks[i] = find_peak<Solo>([&](int frequency) { return powers[i * count + frequency]; }, pair[i], layout);
}

BRAGGD_VECTORISED int score_direction(const VectorColumns& vectors, Vec3 axis) {
  return axis_score(vectors, vectors.size(), axis);
}

/// Scores all the steps together, a spot at a time.
class TwistScorer {
 public:
  explicit TwistScorer(TwistSteps steps) : steps_(steps), scores_(divide_up(steps.count, 8) * 8L) {
    for (std::size_t step = 0; step < scores_.size(); ++step) {
      cosines_.push_back(std::cos(static_cast<float>(step) * steps.step_rad));
      sines_.push_back(std::sin(static_cast<float>(step) * steps.step_rad));
    }
  }

  BRAGGD_VECTORISED Twist best(std::span<const Vec3> vectors, const Mat3& axes) {
    std::ranges::fill(scores_, 0);
    for (const Vec3 q : vectors) {
      const TwistingSpot spot(axes, q);
      if (!spot.can_score()) continue;
      for (std::size_t step = 0; step < scores_.size(); ++step)
        scores_[step] += spot.score(cosines_[step], sines_[step]);
    }
    std::int64_t best = 0;
    for (int step = 0; step < steps_.count; ++step) best = std::max(best, twist_rank(scores_[step], step));
    return ranked_twist(best, steps_);
  }

 private:
  TwistSteps steps_;
  std::vector<int> scores_;  // rounded up to whole vectors
  std::vector<float> cosines_, sines_;
};

class CpuLatticeSearch final : public LatticeSearch {
 public:
  std::span<const DirectionPeak> find_peaks(std::span<const Vec3> scattering_vectors,
                                            const HistogramLayout& layout) override {
    const VectorColumns vectors(scattering_vectors);
    std::vector<int> bin_of(2 * scattering_vectors.size());
    std::vector<float> powers(layout.bins + 2);
    fftwf_plan plan = plans_.at(layout.bins);
    for (int first = 0; first < direction_count; first += 2) {
      const std::span<const Vec3> pair = search_directions().subspan(first, 2);
      fill_histograms(vectors, pair, layout, bin_of.data(), histogram_.get());
      fftwf_execute_dft(plan, for_fftw(histogram_), for_fftw(spectrum_));
      find_pair_peaks(spectrum_.get(), histogram_.get(), pair, layout, powers.data(), &peaks_[first]);
    }
    return peaks_;
  }

  std::span<const int> score_directions(std::span<const Vec3> scattering_vectors, float length) override {
    const VectorColumns vectors(scattering_vectors);
    scores_.resize(direction_count);
    std::ranges::transform(search_directions(), scores_.begin(),
                           [&](Vec3 direction) { return score_direction(vectors, direction * length); });
    return scores_;
  }

  std::span<const Twist> find_twists(std::span<const Vec3> scattering_vectors, std::span<const Mat3> axes,
                                     TwistSteps steps) override {
    TwistScorer scorer(steps);
    twists_.resize(axes.size());
    std::ranges::transform(axes, twists_.begin(),
                           [&](const Mat3& start) { return scorer.best(scattering_vectors, start); });
    return twists_;
  }

 private:
  std::vector<int> scores_;
  std::vector<Twist> twists_;
  const std::map<int, fftwf_plan>& plans_ = plans();
  ComplexRow histogram_ = make_row();
  ComplexRow spectrum_ = make_row();
  std::vector<DirectionPeak> peaks_{direction_count};
};

}  // namespace

std::unique_ptr<LatticeSearch> make_lattice_search() { return std::make_unique<CpuLatticeSearch>(); }

}  // namespace braggd::cpu
