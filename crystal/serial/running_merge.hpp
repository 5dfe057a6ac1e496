// The merge of stills: partial intensities summed by unique reflection, and the reference intensities that
// crystals are fitted to. Memory grows with the number of unique reflections, and not of crystals.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "crystal/merging/collator.hpp"
#include "crystal/scaling/consensus.hpp"
#include "crystal/serial/crystal_fit.hpp"

namespace braggd {

/// A still's reflections, corrected for polarisation and the sensor.
struct Partials {
  /// A reflection with saturated pixels. Its intensity is unknown, but its absence would bias the merge.
  struct Overload {
    Miller index;
    Vec3 q;
    float ewald_offset{};
  };

  Mat3 a_matrix;  // on the same axes as `indices`
  std::vector<Miller> indices;
  std::vector<PartialObservation> observations;
  std::vector<Overload> overloads;
  std::vector<Orbit> orbits;  // of `indices`, from the latest `RunningMerge::look_up`

  /// Reindexes the crystal by one of the lattice's rotations.
  void reindex(const Mat3& rotation);
};

/// A crystal as it enters a merge.
struct Addition {
  const Partials* crystal{};  // with its references looked up
  const CrystalFit* fit{};
  int half{};  // its half set: 0 or 1
};

class RunningMerge {
 public:
  explicit RunningMerge(const PointGroup& group) : orbits_(group) {}

  /// Fills in each observation's orbit, its reference intensity and its variance, which are 0 if there is
  /// none yet.
  void look_up(Partials& crystal) const;
  /// The correlation between the crystal and the references that were looked up for it. Both sets of
  /// intensities are divided by the mean at their resolution.
  [[nodiscard]] float correlation(const Partials& crystal, const CrystalFit& fit) const;
  [[nodiscard]] float correlation_if_reindexed(const Partials& crystal, const Mat3& rotation,
                                               const CrystalFit& fit) const;
  /// The mean reference intensity at the resolution of `q`; 0 if there is no reference there.
  [[nodiscard]] float mean_at(Vec3 q) const;

  /// Adds the crystals in order. Observations that are far from their references are down-weighted.
  void add(std::span<const Addition> additions);
  /// Replaces the reference intensities by the means of the current sums.
  void take_as_reference();
  /// Multiplies the reference intensities by exp(log_scale - b_factor / (2 d^2)).
  void rescale(float log_scale, float b_factor);
  void clear_sums();

  /// Adds to `report` the reflections that are left out for being mostly overloaded. Throws NotMerged.
  [[nodiscard]] MergedData collate(const FoundSymmetry& symmetry, const Targets& targets,
                                   SerialReport report) const;

 private:
  struct Sums {
    std::array<std::array<WeightedSum, 2>, 2> halves{};  // by Friedel sign, and then by half set
    std::array<double, 2> squares{};                     // the sum of w I^2, by Friedel sign
    std::array<std::int64_t, 2> observations{};          // by Friedel sign
    double deviations{}, factors{};  // sums of |I - reference| * factor, and of Partial::factor
    float partialities{}, overloaded_partialities{};  // sums over the observations, and over the overloads

    [[nodiscard]] bool is_overloaded() const;

    /// The merged intensity of one Friedel mate, or of both if `friedel_sign` is -1. Signs 0 and 1 are those
    /// of `orbits_`, and either may be I(+).
    [[nodiscard]] Intensity mean(int friedel_sign) const;
    /// `plus` is the Friedel sign of the I(+) mate.
    [[nodiscard]] Agreement agreement(int plus) const;
  };
  struct alignas(64) Unique {  // threads that add to neighbours then share no cache line
    Miller index;
    float inverse_d{};
    Sums sums;
  };

  /// What one observation adds to the sums of its unique reflection.
  struct Term {
    std::int64_t key{};  // of its orbit
    double weight{};
    float intensity{}, deviation{}, factor{}, partiality{};
    int place{};  // in `uniques_`; -1 if the reflection was not yet in the merge
    std::int8_t friedel_sign{};
    bool is_overload{};  // only `key`, `place` and `partiality` then count
  };

  /// The unique reflections are divided into this many classes, each of which one thread adds to.
  static constexpr std::size_t classes = 16;

  struct CrystalTerms {
    std::array<std::vector<Term>, classes> by_class;
    std::vector<std::pair<Miller, float>>
        unknown;  // the index and 1/d of those that are not yet in the merge
  };

  [[nodiscard]] int place_of(std::int64_t key) const;
  [[nodiscard]] Intensity reference_of(Orbit orbit) const;
  template <class ReferenceAt>
  [[nodiscard]] float correlation_with(ReferenceAt reference_at, const Partials& crystal,
                                       const CrystalFit& fit) const;
  [[nodiscard]] Term term_of(const PartialObservation& observation, Orbit orbit, Excitation partial,
                             float error) const;
  [[nodiscard]] CrystalTerms terms_of(const Partials& crystal, const CrystalFit& fit) const;
  void add_unknown(const CrystalTerms& terms);
  void add_terms(std::span<const Term> terms, int half);

  Orbits orbits_;
  boost::unordered_flat_map<std::int64_t, int> places_;  // in `uniques_`, by orbit
  std::vector<Unique> uniques_;
  std::vector<Intensity> references_;  // as `uniques_`, but apart so as to stay in the CPU's cache
  std::vector<float> shell_means_;     // of the reference intensities, by resolution shell
};

}  // namespace braggd
