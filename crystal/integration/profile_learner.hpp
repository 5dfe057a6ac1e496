// Learns corrections to the Gaussian profile from strong reflections. Real spots are not Gaussian, and do not
// lie exactly where they are predicted.
#pragma once

#include <array>

#include "model/results/shoebox.hpp"

namespace braggd {

/// The detector's profile regions are resolution shells, each divided into this many ranges of azimuth.
constexpr int profile_azimuths = 8;
constexpr int profile_shells = profile_regions / profile_azimuths;

class ProfileLearner {
 public:
  /// Learns from a shoebox if its reflection is strong and fully recorded, and otherwise ignores it.
  void add(const ShoeboxSums& sums, int region);

  /// A region with few strong reflections is shrunk towards its shell's correction, and a shell likewise
  /// towards the whole detector's.
  [[nodiscard]] ProfileCorrections corrections() const;

  /// Down-weights the reflections so far, because the profile changes as the crystal turns.
  void fade();

 private:
  /// The fraction of a reflection's intensity in each level (its pixels of similar profile height), as a
  /// weighted sum over reflections.
  struct LevelFractions {
    ProfileCorrection observed{}, expected{};

    void add(const LevelFractions& other, float weight);
    [[nodiscard]] ProfileCorrection shrunk_towards(const ProfileCorrection& prior) const;
  };

  std::array<LevelFractions, profile_regions> regions_{};
};

}  // namespace braggd
