#include "cpu/lattice_search.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "cpu/batch_fft.hpp"
#include "crystal/indexing/basis_choice.hpp"
#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/lattice_fit.hpp"
#include "crystal/indexing/orientation_scores.hpp"
#include "crystal/numerics/vector_columns.hpp"

namespace braggd::cpu {
namespace {

/// Each complex sequence holds two directions' histograms: one as its real part, and one as its imaginary
/// part.
constexpr int directions_a_batch = 2 * fft_batch;
static_assert(direction_count % directions_a_batch == 0);

const BatchFft& fft_of_length(int bins) {
  static const std::map<int, BatchFft> by_length = [] {
    std::map<int, BatchFft> made;
    for (const int length : histogram_lengths) made.emplace(length, length);
    return made;
  }();
  return by_length.at(bins);
}

/// Counts the spots' projections on each direction. `bin_of` is room for two numbers a spot.
BRAGGD_VECTORISED void fill_histograms(const VectorColumns& vectors, std::span<const Vec3> directions,
                                       const HistogramLayout& layout, int* __restrict bin_of,
                                       std::span<BatchComplex> histograms) {
  const int count = vectors.size();
  std::ranges::fill(histograms, BatchComplex{});
  for (int sequence = 0; sequence < fft_batch; ++sequence) {
    const Vec3 first = directions[2 * sequence] * layout.bins_per_unit;
    const Vec3 second = directions[2 * sequence + 1] * layout.bins_per_unit;
    for (int i = 0; i < count; ++i) {
      bin_of[i] = histogram_bin(first, vectors[i], layout.bins);
      bin_of[count + i] = histogram_bin(second, vectors[i], layout.bins);
    }
    for (int i = 0; i < count; ++i) {
      histograms[bin_of[i]].real[sequence] += 1;
      histograms[bin_of[count + i]].imaginary[sequence] += 1;
    }
  }
}

struct ComplexBin {
  float x, y;
};

/// `powers` is room for a row of `layout.last_frequency + 2` for each direction. A row runs from frequency 0
/// to one beyond the last, because `find_peak` compares each power with both its neighbours.
BRAGGD_VECTORISED void find_batch_peaks(const BatchFft& fft, std::span<const BatchComplex> spectra,
                                        std::span<const Vec3> directions, const HistogramLayout& layout,
                                        float* __restrict powers, DirectionPeak* peaks) {
  const int row = layout.last_frequency + 2;
  for (int frequency = 0; frequency < row; ++frequency) {
    const BatchComplex& own = spectra[fft.place_of(frequency)];
    const BatchComplex& opposite = spectra[fft.place_of((layout.bins - frequency) & (layout.bins - 1))];
    std::array<float, fft_batch> first{}, second{};
#pragma omp simd
    for (int i = 0; i < fft_batch; ++i) {
      const PowerPair both = separate_powers(ComplexBin{own.real[i], own.imaginary[i]},
                                             ComplexBin{opposite.real[i], opposite.imaginary[i]});
      first[i] = both.first;
      second[i] = both.second;
    }
    for (int i = 0; i < fft_batch; ++i) {
      powers[2 * i * row + frequency] = first[i];
      powers[(2 * i + 1) * row + frequency] = second[i];
    }
  }
  // `Solo`: one thread does the work that the threads of a warp share on the GPU.
  for (int i = 0; i < directions_a_batch; ++i)
    peaks[i] =
        find_peak<Solo>([&](int frequency) { return powers[i * row + frequency]; }, directions[i], layout);
}

BRAGGD_VECTORISED int score_direction(const VectorColumns& vectors, Vec3 axis) {
  return axis_score(vectors, vectors.size(), axis);
}

/// Scores every turn of a cell about its a axis. It takes one spot at a time through all the turns, which
/// vectorises.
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
  std::vector<int> scores_;  // one for each turn, padded to a multiple of 8 for SIMD
  std::vector<float> cosines_, sines_;
};

class CpuLatticeSearch final : public LatticeSearch {
 public:
  std::span<const DirectionPeak> find_peaks(std::span<const Vec3> scattering_vectors,
                                            const HistogramLayout& layout) override {
    const VectorColumns vectors(scattering_vectors);
    std::vector<int> bin_of(2 * scattering_vectors.size());
    std::vector<float> powers(directions_a_batch * (layout.last_frequency + 2L));
    std::vector<BatchComplex> points(layout.bins);
    const BatchFft& fft = fft_of_length(layout.bins);
    for (int first = 0; first < direction_count; first += directions_a_batch) {
      const std::span<const Vec3> directions = search_directions().subspan(first, directions_a_batch);
      fill_histograms(vectors, directions, layout, bin_of.data(), points);
      fft.transform(points);
      find_batch_peaks(fft, points, directions, layout, powers.data(), &peaks_[first]);
    }
    return peaks_;
  }

  Bases find_bases(std::span<const Vec3> scattering_vectors, int searched,
                   const HistogramLayout& layout) override {
    find_peaks(scattering_vectors.first(searched), layout);
    return find_bases_on_cpu(scattering_vectors,
                             {search_directions().data(), peaks_.data(), searched, layout.covariance});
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

  MixtureFit fit_mixture(std::span<const ReciprocalSpot> spots, const MixtureProblem& problem) override {
    return fit_mixture_on_cpu(spots, problem);
  }

 private:
  std::vector<int> scores_;
  std::vector<Twist> twists_;
  std::vector<DirectionPeak> peaks_{direction_count};
};

}  // namespace

std::unique_ptr<LatticeSearch> make_lattice_search() { return std::make_unique<CpuLatticeSearch>(); }

}  // namespace braggd::cpu
