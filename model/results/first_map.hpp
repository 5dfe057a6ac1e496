// A first look at the data with a model: its fit, the map coefficients and the maps' highest peaks.
#pragma once

#include <array>
#include <complex>
#include <optional>
#include <string>
#include <vector>

#include "model/experiment/reference.hpp"

namespace braggd {

struct MapReflection {
  Miller index;
  std::complex<float> model;       // the scaled structure factor, with bulk solvent
  std::complex<float> density;     // 2mFo - DFc
  std::complex<float> difference;  // mFo - DFc
  std::optional<std::complex<float>> anomalous;
  float figure_of_merit{};
};

struct MapPeak {
  double height_sigma{};
  Vec3 position;  // angstrom: the symmetry mate that is nearest to the fitted model
  std::string nearest_atom;
  double distance{};  // angstrom, to that atom
};

/// The surroundings of a peak, seen along x, y and z. A view along axis i has axis i + 1 to the right and
/// axis i + 2 upwards, counted cyclically. It holds the highest density through a slab, in sigmas, by rows.
struct PeakViews {
  static constexpr int points = 41;                      // along each edge, with the peak in the middle
  static constexpr float step = 0.3F, half_slab = 1.8F;  // angstrom; a ligand or a side chain fits in view

  std::array<std::vector<float>, 3> density, peak_map;  // the 2mFo - DFc map, and the map that has the peak
  std::vector<ModelAtom> atoms;                         // positions are relative to the peak
};

/// The highest peaks of one map, highest first.
struct MapPeaks {
  std::vector<MapPeak> peaks;
  PeakViews highest;  // empty if there are no peaks
};

struct FirstMap {
  std::vector<ModelAtom> atoms;  // as fitted
  double rms_shift{};            // angstrom, from the model as it was given
  double r_work{};
  std::optional<double> r_free;
  double k_solvent{}, b_solvent{};  // electrons per cubic angstrom; square angstrom
  std::vector<MapReflection> reflections;
  MapPeaks difference, anomalous;
};

struct DifferenceTerm {
  Miller index;
  std::complex<float> coefficient;
};

/// One state's weighted amplitudes minus the first state's, with the model's phases.
struct DifferenceMap {
  std::vector<DifferenceTerm> terms;  // by index
  std::vector<MapPeak> peaks, holes;  // where density arrives and where it leaves, strongest first
};

}  // namespace braggd
