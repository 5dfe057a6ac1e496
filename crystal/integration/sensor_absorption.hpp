// X-ray absorption by sensor materials, from gemmi's Cromer-Liberman tables. Wavelengths are in angstrom.
#pragma once

#include <string_view>

namespace braggd {

/// A sensor's photoelectric attenuation coefficient; 0 for a material that is not known.
float attenuation_per_mm(std::string_view material, float wavelength);

/// An element's imaginary scattering factor f'', in electrons.
double anomalous_scattering(int atomic_number, float wavelength);

}  // namespace braggd
