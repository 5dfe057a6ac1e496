// The measured amplitudes that a model is compared with.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "crystal/numerics/runs.hpp"
#include "model/experiment/lattice.hpp"

namespace braggd {

struct ObservedAmplitude {
  Miller index;
  float inverse_d{};  // 1/angstrom
  float value{};
  int epsilon = 1;
  bool is_centric{}, is_free{};
};

inline std::vector<Miller> indices_of(std::span<const ObservedAmplitude> observed) {
  std::vector<Miller> indices(observed.size());
  std::ranges::transform(observed, indices.begin(), &ObservedAmplitude::index);
  return indices;
}

/// Calls `visit(first, end)` for each resolution shell of amplitudes that are in order of resolution.
template <class Visit>
void for_each_amplitude_shell(std::span<const ObservedAmplitude> observed, Visit visit) {
  constexpr std::size_t fewest = 150, most_shells = 40;  // enough to fix a shell's scale to a few per cent
  for_each_part(observed, std::min(observed.size() / fewest, most_shells), [&](auto shell) {
    const auto first = static_cast<std::size_t>(shell.data() - observed.data());
    visit(first, first + shell.size());
  });
}

}  // namespace braggd
