// Estimates the mean of two Friedel mates. The weighted mean of all observations leans towards the mate that
// happened to be measured more often, which matters once the anomalous difference exceeds the noise.
#pragma once

#include <span>

#include "model/results/merged.hpp"

namespace braggd {

struct FriedelPair {
  Intensity weighted_mean, plus, minus;
  float shell_mean{};  // the mean intensity at this resolution
};

/// The variance of the true difference between the mates, over their intensity times their shell's mean.
float anomalous_variance(std::span<const FriedelPair> pairs);

/// The best estimate of (I(+) + I(-)) / 2. It is the weighted mean if a mate is missing, or if there is no
/// anomalous signal.
Intensity balanced_mean(const FriedelPair& pair, float anomalous_variance);

}  // namespace braggd
