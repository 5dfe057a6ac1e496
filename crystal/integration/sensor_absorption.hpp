#pragma once

#include <string_view>

namespace braggd {

/// A sensor's photoelectric attenuation coefficient; 0 for a material that is not known.
float attenuation_per_mm(std::string_view material, float wavelength);

/// f'', in electrons.
double anomalous_scattering(int atomic_number, float wavelength);

}  // namespace braggd
