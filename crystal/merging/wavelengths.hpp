// Sorts a merge's sweeps or runs by their wavelengths.
#pragma once

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

namespace braggd {

struct WavelengthSets {
  std::vector<float> wavelengths;  // angstrom; empty if there is only one
  std::vector<int> set_of;         // for each sweep or run; -1 if it is in no set

  /// Wavelengths within `tolerance`, which is relative, count as one. A wavelength of 0 is not known.
  WavelengthSets(std::span<const float> each_wavelength, float tolerance) {
    for (const float own : each_wavelength) {
      const auto found = std::ranges::find_if(
          wavelengths, [&](float each) { return std::fabs(own - each) < tolerance * each; });
      set_of.push_back(own > 0 ? static_cast<int>(found - wavelengths.begin()) : -1);
      if (own > 0 && found == wavelengths.end()) wavelengths.push_back(own);
    }
    if (wavelengths.size() > 1) return;
    wavelengths.clear();
    std::ranges::fill(set_of, -1);
  }
};

/// Such as "0.97910A", for the names of files.
inline std::string wavelength_name(float wavelength) { return fmt::format("{:.5f}A", wavelength); }

}  // namespace braggd
