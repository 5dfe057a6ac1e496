#include "crystal/integration/sensor_absorption.hpp"

#include <array>
#include <gemmi/fprime.hpp>
#include <gemmi/math.hpp>
#include <gemmi/util.hpp>
#include <string>

namespace braggd {
namespace {

/// Every sensor material has the diamond structure: four atoms of each of two kinds in a cubic cell.
struct Material {
  const char* name;
  std::array<int, 2> atomic_numbers;
  double cell_edge;  // angstrom
};

constexpr std::array materials{Material{"si", {14, 14}, 5.431}, Material{"silicon", {14, 14}, 5.431},
                               Material{"cdte", {48, 52}, 6.481}, Material{"gaas", {31, 33}, 5.653}};

}  // namespace

double anomalous_scattering(int atomic_number, float wavelength) {
  double f_double_prime = 0;
  gemmi::cromer_liberman(atomic_number, gemmi::hc() / wavelength, &f_double_prime);
  return f_double_prime;
}

float attenuation_per_mm(std::string_view material, float wavelength) {
  constexpr double electron_radius = 2.8179403e-5;  // angstrom
  constexpr double angstroms_per_mm = 1e7;
  constexpr int atoms_of_each_kind = 4;  // in one cell
  for (const Material& known : materials) {
    if (!gemmi::iequal(std::string(material), known.name)) continue;
    double electrons = 0;
    for (const int atomic_number : known.atomic_numbers)
      electrons += atoms_of_each_kind * anomalous_scattering(atomic_number, wavelength);
    // By the optical theorem, an atom's absorption cross-section is 2 r_e wavelength f''.
    return static_cast<float>(2 * electron_radius * wavelength * electrons / std::pow(known.cell_edge, 3) *
                              angstroms_per_mm);
  }
  return 0;
}

}  // namespace braggd
