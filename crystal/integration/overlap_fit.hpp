// Resolves the pixels that a shoebox shares with its neighbours. Each neighbour's amplitude is fitted
// together with the reflection's own, and is restrained to what the neighbour's unshared pixels say. A weak
// neighbour then costs nothing, and a strong one takes the weight off the pixels that it fills.
#pragma once

#include <vector>

#include "crystal/integration/profile_fit.hpp"

namespace braggd {

/// What a reflection's unshared pixels say about its amplitude.
struct AmplitudePrior {
  float amplitude{}, weight{};  // the weight is 1 / variance, and 0 if there are no such pixels
};

AmplitudePrior amplitude_prior(const ShoeboxSums& sums, const Profile& profile);

/// The overlaps of one shoebox, for `fit_shoebox`.
class Overlaps {
 public:
  /// Adds one neighbour. `sums` and `profile` are the shoebox's own.
  void add(const OverlapSums& shared, AmplitudePrior prior, const Profile& neighbours_profile,
           const ShoeboxSums& sums, const Profile& profile);

  /// The sum of the shared pixels, less the background and the neighbours' counts.
  [[nodiscard]] NetPool total() const;

  /// Adds the shared pixels to the normal equation, with each neighbour's amplitude eliminated from it.
  void add_to(AmplitudeSums& sums, float amplitude);

 private:
  struct SharedPool {
    NetPool own;
    float profile{}, profile_error{};  // the neighbour's, and its relative error
  };

  struct Neighbour {
    std::array<SharedPool, OverlapSums().size()> pools{};
    AmplitudePrior prior;
    float amplitude{};  // the latest estimate
  };

  std::vector<Neighbour> neighbours_;
};

}  // namespace braggd
