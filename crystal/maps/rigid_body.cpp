#include "crystal/maps/rigid_body.hpp"

#include <array>
#include <map>

#include "crystal/maps/fourier.hpp"
#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

using ModelAtoms = std::vector<ModelAtom>;
using BodyAtoms = std::vector<std::size_t>;  // positions in the list of atoms

struct FitStage {
  double d_min{};      // angstrom
  double tolerance{};  // angstrom: the stage ends once a cycle moves the atoms less than this
  bool by_chain{};
};

/// A fit converges from about a third of its resolution away, so the resolution rises in stages.
constexpr std::array fit_stages{FitStage{.d_min = 6, .tolerance = 0.1, .by_chain = false},
                                FitStage{.d_min = 4, .tolerance = 0.04, .by_chain = true},
                                FitStage{.d_min = 2.5, .tolerance = 0.002, .by_chain = true}};

/// Each large chain is a body. A ligand, a peptide or a chain of waters moves with the nearest large chain.
std::vector<BodyAtoms> bodies_of(const ModelAtoms& atoms, const FitStage& stage) {
  constexpr std::size_t fewest_atoms = 200;  // a smaller body scatters too little to be placed by itself
  std::map<std::string, BodyAtoms> chains;
  for (std::size_t i = 0; i < atoms.size(); ++i) chains[stage.by_chain ? atoms[i].chain : ""].push_back(i);
  std::vector<BodyAtoms> large;
  BodyAtoms loose;
  for (const auto& [name, members] : chains) {
    const auto is_polymer = [&](std::size_t i) { return !atoms[i].is_hetero; };
    if (static_cast<std::size_t>(std::ranges::count_if(members, is_polymer)) >= fewest_atoms) {
      large.push_back(members);
    } else {
      loose.insert(loose.end(), members.begin(), members.end());
    }
  }
  if (large.empty()) return {loose};
  std::vector<BodyAtoms> bodies = large;
  for (const std::size_t i : loose) {
    const auto distance = [&](std::size_t other) { return norm(atoms[other].position - atoms[i].position); };
    const auto nearest = std::ranges::min_element(
        large, {}, [&](const BodyAtoms& body) { return distance(std::ranges::min(body, {}, distance)); });
    bodies[nearest - large.begin()].push_back(i);
  }
  return bodies;
}

struct BodyMotion {
  Vec3 centre, shift, turn;  // `turn` is the axis times the angle in radians
  float swelling{};          // relative
};

/// The body's motion that best follows the slope of the map at its atoms. Its size is arbitrary.
BodyMotion uphill_motion(const ModelAtoms& atoms, const BodyAtoms& body, const DensityMap& map,
                         std::span<const float> scattering) {
  BodyMotion motion;
  float weights = 0;
  for (const std::size_t i : body) {
    weights += square(scattering[i]);
    motion.centre = motion.centre + atoms[i].position * square(scattering[i]);
  }
  if (!(weights > 0)) return {};
  motion.centre = motion.centre / weights;
  // Each atom counts as having a radius of 1 angstrom, so that even one atom has a moment of inertia.
  float moment = weights;
  Mat3 spread{};
  Vec3 torque;
  for (const std::size_t i : body) {
    const Vec3 arm = atoms[i].position - motion.centre;
    const Vec3 force = map.gradient_at(atoms[i].position) * scattering[i];
    motion.shift = motion.shift + force / weights;
    motion.swelling += dot(arm, force);
    torque = torque + cross(arm, force);
    moment += square(scattering[i]) * dot(arm, arm);
    spread = spread + outer(arm, arm) * square(scattering[i]);
  }
  motion.swelling /= moment;
  motion.turn = dual(identity() + spread * (-1 / moment)) * (torque / moment);
  return motion;
}

/// One stage of the fit. Amplitudes are normalised in shells, which stands in for scaling.
class BodyFit {
 public:
  BodyFit(ModelAtoms atoms, const FitStage& stage, const CrystalSymmetry& symmetry,
          std::vector<ObservedAmplitude> observed)
      : symmetry_(symmetry),
        observed_(std::move(observed)),
        indices_(indices_of(observed_)),
        bodies_(bodies_of(atoms, stage)),
        atoms_(std::move(atoms)),
        factors_(normalised_factors(atoms_)) {
    const float usual_b = quantile(atoms_, 0.5, [](const ModelAtom& atom) { return atom.b_factor; });
    const float falloff = square(observed_[observed_.size() / 2].inverse_d) / 4;
    for (const ModelAtom& atom : atoms_)
      scattering_.push_back(static_cast<float>(atom.atomic_number) * atom.occupancy *
                            std::exp((usual_b - atom.b_factor) * falloff));
    for_each_amplitude_shell(observed_, [&](std::size_t first, std::size_t end) {
      double sum = 0;
      for (std::size_t i = first; i < end; ++i) sum += observed_[i].value;
      for (std::size_t i = first; i < end; ++i)
        observed_[i].value *= static_cast<float>(static_cast<double>(end - first) / sum);
    });
  }

  /// Takes one step downhill. Returns how far the atoms moved, in angstrom, or 0 if no step was better.
  double cycle() {
    // Both are fractions of the resolution. The amplitudes change almost linearly over the first.
    constexpr double first_probe = 0.02, longest_step = 0.15;
    constexpr double near_enough = 0.25;  // relative; a probe so close to the best step is taken as the step
    const std::vector<BodyMotion> motions = uphill_motions();
    const double speed = rms_speed(motions);
    if (!(speed > 0)) return 0;
    const double d_min = 1 / observed_.back().inverse_d;
    const double probe = std::min(step_.value_or(first_probe * d_min / speed), longest_step * d_min / speed);
    ModelAtoms trial = moved(motions, probe);
    StructureFactors factors = normalised_factors(trial);
    step_ = std::min(probe * best_fraction(factors), longest_step * d_min / speed);
    if (!(*step_ > 0)) return 0;
    if (std::fabs(*step_ / probe - 1) > near_enough) {
      trial = moved(motions, *step_);
      factors = normalised_factors(trial);
    }
    if (misfit(factors) >= misfit(factors_)) return 0;
    const double distance = rms_distance(atoms_, trial);
    atoms_ = std::move(trial);
    factors_ = std::move(factors);
    return distance;
  }

  [[nodiscard]] const ModelAtoms& atoms() const { return atoms_; }

 private:
  [[nodiscard]] StructureFactors normalised_factors(const ModelAtoms& atoms) const {
    StructureFactors factors = atom_factors(atoms, symmetry_, indices_);
    for_each_amplitude_shell(observed_, [&](std::size_t first, std::size_t end) {
      double sum = 0;
      for (std::size_t i = first; i < end; ++i) sum += std::abs(factors[i]);
      for (std::size_t i = first; i < end && sum > 0; ++i)
        factors[i] *= static_cast<float>(static_cast<double>(end - first) / sum);
    });
    return factors;
  }

  [[nodiscard]] double misfit(const StructureFactors& factors) const {
    double sum = 0;
    for (std::size_t i = 0; i < factors.size(); ++i) sum += square(observed_[i].value - std::abs(factors[i]));
    return sum;
  }

  /// The multiple of a probing step that minimises the misfit, if the amplitudes change linearly.
  [[nodiscard]] double best_fraction(const StructureFactors& probed) const {
    double along = 0;
    double squares = 0;
    for (std::size_t i = 0; i < probed.size(); ++i) {
      const double change = std::abs(probed[i]) - std::abs(factors_[i]);
      along += change * (observed_[i].value - std::abs(factors_[i]));
      squares += square(change);
    }
    return squares > 0 ? along / squares : 0;
  }

  [[nodiscard]] std::vector<BodyMotion> uphill_motions() const {
    StructureFactors differences;
    for (std::size_t i = 0; i < factors_.size(); ++i)
      differences.push_back(std::polar(observed_[i].value, std::arg(factors_[i])) - factors_[i]);
    const DensityMap map(symmetry_, indices_, differences);
    std::vector<BodyMotion> motions;
    for (const BodyAtoms& body : bodies_) motions.push_back(uphill_motion(atoms_, body, map, scattering_));
    return motions;
  }

  /// How far the atoms move for a step of 1.
  [[nodiscard]] double rms_speed(std::span<const BodyMotion> motions) const {
    double sum = 0;
    for (std::size_t body = 0; body < bodies_.size(); ++body) {
      const BodyMotion& motion = motions[body];
      for (const std::size_t i : bodies_[body]) {
        const Vec3 arm = atoms_[i].position - motion.centre;
        sum += square<double>(norm(motion.shift + cross(motion.turn, arm) + arm * motion.swelling));
      }
    }
    return std::sqrt(sum / static_cast<double>(atoms_.size()));
  }

  [[nodiscard]] ModelAtoms moved(std::span<const BodyMotion> motions, double step) const {
    ModelAtoms atoms = atoms_;
    const auto length = static_cast<float>(step);
    for (std::size_t body = 0; body < bodies_.size(); ++body) {
      const auto& [centre, shift, turn, swelling] = motions[body];
      const Mat3 rotated = norm(turn) > 0 ? rotation(unit(turn), norm(turn) * step) : identity();
      const Mat3 change = rotated * (1 + swelling * length);
      for (const std::size_t i : bodies_[body])
        atoms[i].position = centre + shift * length + change * (atoms[i].position - centre);
    }
    return atoms;
  }

  const CrystalSymmetry& symmetry_;
  std::vector<ObservedAmplitude> observed_;
  std::vector<Miller> indices_;
  std::vector<BodyAtoms> bodies_;
  ModelAtoms atoms_;
  StructureFactors factors_;
  std::vector<float> scattering_;  // each atom's, at the middle of the resolution range
  std::optional<double> step_;     // the latest cycle's
};

/// A stage's working reflections. Those of lowest resolution are left out, since bulk solvent weakens them.
std::vector<ObservedAmplitude> stage_amplitudes(std::span<const ObservedAmplitude> observed, double d_min) {
  constexpr double d_range = 2.2;  // the lowest resolution over the highest
  d_min = std::max<double>(d_min, 1 / observed.back().inverse_d);
  std::vector<ObservedAmplitude> chosen;
  std::ranges::copy_if(observed, std::back_inserter(chosen), [&](const ObservedAmplitude& each) {
    return !each.is_free && each.inverse_d * d_min <= 1 && each.inverse_d * d_min * d_range > 1;
  });
  return chosen;
}

}  // namespace

std::vector<ModelAtom> fit_rigid_bodies(std::vector<ModelAtom> atoms, const CrystalSymmetry& symmetry,
                                        std::span<const ObservedAmplitude> observed) {
  constexpr int most_cycles = 10;                 // a cycle removes about half of the remaining error
  constexpr std::size_t fewest_reflections = 70;  // ten for each of a body's parameters
  for (const FitStage& stage : fit_stages) {
    std::vector<ObservedAmplitude> chosen = stage_amplitudes(observed, stage.d_min);
    if (chosen.size() < fewest_reflections) continue;
    BodyFit fit(std::move(atoms), stage, symmetry, std::move(chosen));
    for (int cycle = 0; cycle < most_cycles && fit.cycle() > stage.tolerance; ++cycle) continue;
    atoms = fit.atoms();
  }
  return atoms;
}

Vec3 centre_of(std::span<const ModelAtom> atoms) {
  Vec3 sum;
  for (const ModelAtom& atom : atoms) sum = sum + atom.position;
  return sum / static_cast<float>(atoms.size());
}

double rms_distance(std::span<const ModelAtom> first, std::span<const ModelAtom> second) {
  double sum = 0;
  for (std::size_t i = 0; i < first.size(); ++i)
    sum += square<double>(norm(first[i].position - second[i].position));
  return std::sqrt(sum / static_cast<double>(first.size()));
}

}  // namespace braggd
