#include "cpu/lattice_search.hpp"

#include <fftw3.h>

#include <algorithm>
#include <map>
#include <vector>

#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/orientation_scores.hpp"
#include "crystal/vector_columns.hpp"

namespace braggd::cpu {
namespace {

using AlignedFloats = std::unique_ptr<float, decltype(&fftwf_free)>;

AlignedFloats make_row() { return {fftwf_alloc_real(histogram_lengths.back() + 2), fftwf_free}; }
fftwf_complex* as_complex(const AlignedFloats& row) { return reinterpret_cast<fftwf_complex*>(row.get()); }

/// Shared, since only FFTW's execution is safe on several threads. They are estimated, not
/// measured, so that every run takes the same plan and rounds alike.
const std::map<int, fftwf_plan>& plans() {
  static const auto* const by_length = [] {
    const AlignedFloats histogram = make_row();
    const AlignedFloats spectrum = make_row();
    std::map<int, fftwf_plan> made;
    for (const int bins : histogram_lengths) {
      made[bins] = fftwf_plan_dft_r2c_1d(bins, histogram.get(), as_complex(spectrum), FFTW_ESTIMATE);
    }
    return new auto(std::move(made));  // plans last as long as the process
  }();
  return *by_length;
}

BRAGGD_VECTORISED void fill_histogram(const VectorColumns& vectors, Vec3 scaled_direction,
                                      std::span<int> bin_of, std::span<float> histogram) {
  const int bins = static_cast<int>(histogram.size());
#pragma omp simd
  for (std::size_t i = 0; i < bin_of.size(); ++i)
    bin_of[i] = histogram_bin(scaled_direction, vectors[i], bins);
  std::ranges::fill(histogram, 0.0F);
  for (const int bin : bin_of) histogram[bin] += 1;
}

BRAGGD_VECTORISED int score_direction(const VectorColumns& vectors, Vec3 axis) {
  return axis_score(vectors, vectors.size(), axis);
}

BRAGGD_VECTORISED DirectionPeak peak_of(const float* spectrum, Vec3 direction, const HistogramLayout& layout,
                                        float* __restrict powers) {
  for (int frequency = 0; frequency <= layout.last_frequency + 1; ++frequency)
    powers[frequency] = power_at(spectrum, frequency);
  return find_peak<Solo>([powers](int frequency) { return powers[frequency]; }, direction, layout);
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
    std::vector<int> bin_of(scattering_vectors.size());
    fftwf_plan plan = plans_.at(layout.bins);
    std::ranges::transform(search_directions(), peaks_.begin(), [&](Vec3 direction) {
      fill_histogram(vectors, direction * layout.bins_per_unit, bin_of,
                     {histogram_.get(), static_cast<std::size_t>(layout.bins)});
      fftwf_execute_dft_r2c(plan, histogram_.get(), as_complex(spectrum_));
      return peak_of(spectrum_.get(), direction, layout, histogram_.get());
    });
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
  AlignedFloats histogram_ = make_row();
  AlignedFloats spectrum_ = make_row();
  std::vector<DirectionPeak> peaks_{direction_count};
};

}  // namespace

std::unique_ptr<LatticeSearch> make_lattice_search() { return std::make_unique<CpuLatticeSearch>(); }

}  // namespace braggd::cpu
