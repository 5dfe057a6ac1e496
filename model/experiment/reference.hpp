// What is already known of a crystal form: a model, merged intensities or free flags.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "model/experiment/lattice.hpp"

namespace braggd {

struct ModelAtom {
  Vec3 position;  // angstrom, with a along x and b in the xy plane
  int atomic_number{};
  float occupancy = 1;
  float b_factor{};  // square angstrom
  std::string chain, residue, name;
  int residue_number{};
  char insertion_code = ' ', conformer = ' ';
  bool is_hetero{};

  /// As in "A/TYR 35/OH".
  [[nodiscard]] std::string label() const {
    const std::string insertion(insertion_code == ' ' ? 0 : 1, insertion_code);
    return chain + "/" + residue + " " + std::to_string(residue_number) + insertion + "/" + name;
  }
};

struct ReferenceReflection {
  Miller index;
  std::optional<float> intensity;
  std::optional<int> free_flag;  // 0 marks the free set, whatever the file's convention
};

struct Reference {
  Cell cell{};
  std::string space_group;
  std::vector<ModelAtom> atoms;
  std::vector<ReferenceReflection> reflections;

  [[nodiscard]] bool has_flags() const {
    return std::ranges::any_of(reflections, [](const auto& each) { return each.free_flag.has_value(); });
  }
};

}  // namespace braggd
