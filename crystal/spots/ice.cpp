#include "crystal/spots/ice.hpp"

#include <algorithm>
#include <array>

namespace braggd {
namespace {

/// The spacings of hexagonal ice in angstrom; those of cubic ice are among them.
constexpr std::array ice_spacings{3.897F, 3.669F, 3.441F, 2.671F, 2.249F, 2.072F, 1.948F, 1.918F,
                                  1.883F, 1.721F, 1.524F, 1.473F, 1.444F, 1.372F, 1.299F, 1.262F};

struct Band {
  float centre{}, half_width{};  // 1/angstrom

  [[nodiscard]] bool holds(const Observation& observation) const {
    return std::fabs(norm(observation.q) - centre) < half_width;
  }
};

double count_in(const std::vector<Observation>& observations, Band band) {
  const auto length = [](const Observation& each) { return norm(each.q); };
  return static_cast<double>(
      std::ranges::lower_bound(observations, band.centre + band.half_width, {}, length) -
      std::ranges::lower_bound(observations, band.centre - band.half_width, {}, length));
}

/// Whether a ring holds far more spots than the bands on either side lead one to expect.
bool stands_out(const std::vector<Observation>& observations, Band ring) {
  constexpr float widening = 4;  // still short of the next strong ring
  const double inside = count_in(observations, ring);
  const double beside = count_in(observations, {ring.centre, widening * ring.half_width}) - inside;
  const double expected = (beside + 1) / (widening - 1);
  return inside > expected + 4 * std::sqrt(expected * widening / (widening - 1)) + 1;
}

}  // namespace

void remove_ice(std::vector<Observation>& observations) {
  std::vector<Band> rings;
  for (const float spacing : ice_spacings) {
    // Wide enough for the grains, and for a header that is a little off.
    const Band ring{1 / spacing, 0.002F + 0.004F / spacing};
    if (stands_out(observations, ring)) rings.push_back(ring);
  }
  // A protein's own lunes can fill one ring, but ice never gives just one.
  if (rings.size() < 2) return;
  std::erase_if(observations, [&](const Observation& observation) {
    return std::ranges::any_of(rings, [&](const Band& ring) { return ring.holds(observation); });
  });
}

}  // namespace braggd
