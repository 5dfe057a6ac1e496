// Real spots are not Gaussian, and not quite where they are predicted. Strong ones say by how much.
#pragma once

#include <array>

#include "model/results/shoebox.hpp"

namespace braggd {

constexpr int azimuth_sectors = 8;
constexpr int profile_shells = profile_regions / azimuth_sectors;

class ProfileLearner {
 public:
  /// Takes a shoebox if it is strong and whole.
  void add(const ShoeboxSums& sums, int region);

  /// A region with few strong reflections leans on its shell, and a shell on the whole detector.
  [[nodiscard]] ProfileCorrections corrections() const;

  /// Lets what was learnt count for less, since a crystal changes as it turns.
  void fade();

 private:
  struct Shares {
    ProfileCorrection seen{}, expected{};

    void add(const Shares& other, float weight);
    [[nodiscard]] ProfileCorrection leaning_on(const ProfileCorrection& wider) const;
  };

  std::array<Shares, profile_regions> regions_{};
};

}  // namespace braggd
