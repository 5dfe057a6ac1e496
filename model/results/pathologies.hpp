// What the merged intensities show to be wrong with a crystal.
#pragma once

#include <optional>

namespace braggd {

struct Twinning {
  double mean_l{};  // the L test's <|L|>: 0.5 if untwinned, 0.375 for a perfect twin
  double fraction{};
  bool suspected{};
  bool ruled_out{};  // this and `suspected` are both false while there are too few reflections to tell
};

struct Pathologies {
  std::optional<Twinning> twinning;
};

}  // namespace braggd
