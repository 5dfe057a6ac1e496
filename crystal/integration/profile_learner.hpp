// Learns corrections to the modelled profile from the reflections themselves. Real spots have tails, and do
// not lie exactly where they are predicted.
#pragma once

#include <array>

#include "crystal/integration/profile_fit.hpp"

namespace braggd {

/// Each region of the detector has its own profile. The regions are resolution shells, divided by azimuth.
class ProfileLearner {
 public:
  ProfileLearner() { profiles_.fill(uncorrected_profile()); }

  [[nodiscard]] const Profile& profile_of(const PredictedReflection& prediction) const {
    return profiles_.at(region_of(prediction));
  }

  /// Takes a shoebox and its fit, unless the reflection is too weak or too incomplete to show its profile.
  void add(const PredictedReflection& prediction, const ShoeboxSums& sums, const ShoeboxIntensity& fit);

  /// Recalculates the profiles. A region with few strong reflections borrows from its shell, and a shell
  /// from the whole detector. Older reflections count for less, since profiles change as the crystal turns.
  void update();

  /// Whether so few reflections have been seen that the next ones would still change the profiles much.
  [[nodiscard]] bool is_rough() const;

 private:
  static constexpr int shells = 4;
  static constexpr int azimuths = 8;

  /// Weighted sums over reflections of the fraction of the counts in each level.
  struct LevelFractions {
    LevelValues observed{}, modelled{}, variance{};
    float scatter_observed{}, scatter_expected{};  // for Profile::scatter, squared
    float weight{};

    void add(const LevelFractions& other, float factor);
    [[nodiscard]] Profile given(const Profile& prior, float prior_error) const;
  };

  static int region_of(const PredictedReflection& prediction);

  std::array<LevelFractions, std::size_t{shells} * azimuths> regions_{};
  std::array<Profile, std::size_t{shells} * azimuths> profiles_{};
  float weight_since_update_{}, weight_so_far_{};
};

}  // namespace braggd
