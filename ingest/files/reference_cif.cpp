#include "ingest/files/reference_cif.hpp"

#include <cmath>
#include <cstdlib>
#include <gemmi/elem.hpp>
#include <gemmi/symmetry.hpp>

#include "ingest/files/cif_columns.hpp"
#include "ingest/files/unmerged_file.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// The rows of one mmCIF category.
class CifCategory {
 public:
  CifCategory(const CifColumns& cif, std::string prefix) : cif_(cif), prefix_(std::move(prefix)) {}

  /// Throws if the loop is ragged, as it is in a file that was cut short.
  [[nodiscard]] std::size_t rows(const char* key, std::initializer_list<const char*> others) const {
    const std::size_t count = cif_.rows(prefix_ + key);
    for (const char* other : others) {
      if (const std::size_t own = cif_.rows(prefix_ + other); own > 0 && own != count)
        throw InputError("its " + prefix_ + other + " lacks values, so the file is damaged or cut short");
    }
    return count;
  }

  /// The first of these items that has a value.
  [[nodiscard]] std::string text(std::initializer_list<const char*> items, std::size_t row = 0) const {
    for (const char* item : items) {
      if (std::string value = cif_.text(prefix_ + item, row); !value.empty()) return value;
    }
    return "";
  }

  /// NaN if there is none.
  [[nodiscard]] double number(std::initializer_list<const char*> items, std::size_t row = 0) const {
    const std::string value = text(items, row);
    char* end = nullptr;
    const double number = std::strtod(value.c_str(), &end);
    return end == value.c_str() ? NAN : number;
  }

 private:
  const CifColumns& cif_;
  std::string prefix_;
};

std::vector<ModelAtom> cif_atoms(const CifCategory& sites) {
  const std::size_t rows = sites.rows(
      "cartn_x", {"group_pdb", "id", "cartn_z", "b_iso_or_equiv", "auth_asym_id", "pdbx_pdb_model_num"});
  const auto letter = [](const std::string& text) { return text.empty() ? ' ' : text.front(); };
  std::vector<ModelAtom> atoms;
  for (std::size_t row = 0; row < rows; ++row) {
    if (sites.text({"pdbx_pdb_model_num"}, row) != sites.text({"pdbx_pdb_model_num"})) continue;
    const auto value = [&](const char* item, float otherwise = NAN) {
      return sites.text({item}, row).empty() ? otherwise : static_cast<float>(sites.number({item}, row));
    };
    constexpr float usual_b = 20;  // square angstrom; the scaling corrects an overall error
    atoms.push_back({.position = {value("cartn_x"), value("cartn_y"), value("cartn_z")},
                     .atomic_number = gemmi::Element(sites.text({"type_symbol"}, row)).atomic_number(),
                     .occupancy = value("occupancy", 1),
                     .b_factor = value("b_iso_or_equiv", usual_b),
                     .chain = sites.text({"auth_asym_id", "label_asym_id"}, row),
                     .residue = sites.text({"auth_comp_id", "label_comp_id"}, row),
                     .name = sites.text({"auth_atom_id", "label_atom_id"}, row),
                     .residue_number = static_cast<int>(std::strtol(
                         sites.text({"auth_seq_id", "label_seq_id"}, row).c_str(), nullptr, /*base=*/10)),
                     .insertion_code = letter(sites.text({"pdbx_pdb_ins_code"}, row)),
                     .conformer = letter(sites.text({"label_alt_id"}, row)),
                     .is_hetero = sites.text({"group_pdb"}, row) == "HETATM"});
  }
  return atoms;
}

std::vector<ReferenceReflection> cif_reflections(const CifCategory& table) {
  std::vector<ReferenceReflection> reflections(
      table.rows("index_h", {"index_l", "status", "intensity_sigma", "f_meas_sigma_au", "pdbx_i_minus_sigma",
                             "pdbx_f_minus_sigma"}));
  // Older entries have only the status, in which f marks the free set.
  bool has_numbered_sets = false;
  for (std::size_t row = 0; row < reflections.size() && !has_numbered_sets; ++row)
    has_numbered_sets = !table.text({"pdbx_r_free_flag"}, row).empty();
  for (std::size_t row = 0; row < reflections.size(); ++row) {
    ReferenceReflection& reflection = reflections[row];
    reflection.index = checked_index(table.number({"index_h"}, row), table.number({"index_k"}, row),
                                     table.number({"index_l"}, row));
    double intensity = table.number({"intensity_meas", "f_squared_meas", "pdbx_i_plus", "pdbx_i_minus"}, row);
    if (std::isnan(intensity))
      intensity = square(table.number({"f_meas_au", "f_meas", "pdbx_f_plus", "pdbx_f_minus"}, row));
    if (std::isfinite(static_cast<float>(intensity))) reflection.intensity = static_cast<float>(intensity);
    const std::string status = table.text({"status"}, row);
    if (has_numbered_sets) {
      reflection.free_flag = checked_flag(table.number({"pdbx_r_free_flag"}, row));
    } else if (status == "f" || status == "o") {
      reflection.free_flag = status == "f" ? 0 : 1;
    }
  }
  return reflections;
}

}  // namespace

Miller checked_index(double h, double k, double l) {
  if (!(std::fabs(h) + std::fabs(k) + std::fabs(l) < implausible_index))
    throw InputError("its indices are damaged");
  return {static_cast<int>(h), static_cast<int>(k), static_cast<int>(l)};
}

std::optional<int> checked_flag(double flag) {
  constexpr double implausible_flag = 1e4;
  return std::fabs(flag) < implausible_flag ? std::optional(static_cast<int>(flag)) : std::nullopt;
}

Reference reference_from_cif(std::string_view text) {
  const std::size_t first_block = text.starts_with("data_") ? 0 : text.find("\ndata_");
  const CifColumns cif(text.substr(0, text.find("\ndata_", first_block + 1)));
  const CifCategory cell(cif, "_cell.");
  Reference reference{
      {cell.number({"length_a"}), cell.number({"length_b"}), cell.number({"length_c"}),
       cell.number({"angle_alpha"}), cell.number({"angle_beta"}), cell.number({"angle_gamma"})},
      CifCategory(cif, "_").text(
          {"symmetry.space_group_name_h-m", "space_group.name_h-m_alt", "symmetry.int_tables_number"})};
  reference.atoms = cif_atoms({cif, "_atom_site."});
  reference.reflections = cif_reflections({cif, "_refln."});
  return reference;
}

}  // namespace braggd
