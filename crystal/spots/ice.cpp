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

/// Wide enough for the grains, and for a header that is a little off.
Band band_of(std::size_t ring) { return {1 / ice_spacing(ring), 0.002F + 0.004F / ice_spacing(ring)}; }

/// How many more spots a ring holds than the bands on either side lead one to expect.
struct Excess {
  double spots{}, variance{};

  [[nodiscard]] double sigmas() const { return (spots - 1) / std::sqrt(variance + 0.5); }
};

Excess excess_on(const std::vector<Observation>& observations, Band ring) {
  constexpr float widening = 4;  // still short of the next strong ring
  const double inside = count_in(observations, ring);
  const double expected =
      (count_in(observations, {ring.centre, widening * ring.half_width}) - inside) / (widening - 1);
  return {inside - expected, expected * widening / (widening - 1)};
}

IceRings rings_shown_by(const std::vector<Observation>& observations) {
  static_assert(ice_spacings.size() == IceRings().size());
  std::array<Excess, ice_spacings.size()> excesses;
  for (std::size_t ring = 0; ring < excesses.size(); ++ring)
    excesses.at(ring) = excess_on(observations, band_of(ring));

  // A protein's own lunes can fill one ring, but ice never gives just one: judge by the others.
  const Excess* fullest = std::ranges::max_element(excesses, {}, &Excess::sigmas);
  Excess others;
  double second = 0;
  for (const Excess& excess : excesses) {
    if (&excess == fullest) continue;
    others = {others.spots + excess.spots, others.variance + excess.variance};
    second = std::max(second, excess.sigmas());
  }
  IceRings shown;
  if (std::max(second, others.sigmas()) < 4.5) return shown;
  for (std::size_t ring = 0; ring < excesses.size(); ++ring) {
    shown[ring] = excesses.at(ring).spots > 2 * std::sqrt(excesses.at(ring).variance);
  }
  return shown;
}

}  // namespace

float ice_spacing(std::size_t ring) { return ice_spacings.at(ring); }

IceRings remove_ice(std::vector<Observation>& observations, IceRings known) {
  const IceRings shown = rings_shown_by(observations);
  for (std::size_t ring = 0; ring < shown.size(); ++ring) {
    if (!(shown | known)[ring]) continue;
    std::erase_if(observations, [band = band_of(ring)](const Observation& each) { return band.holds(each); });
  }
  return shown;
}

}  // namespace braggd
