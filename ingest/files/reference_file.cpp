#include "ingest/files/reference_file.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <gemmi/mtz.hpp>
#include <gemmi/pdb.hpp>
#include <map>

#include "ingest/files/mtz_layout.hpp"
#include "ingest/files/read_file.hpp"
#include "ingest/files/reference_cif.hpp"
#include "model/experiment/gemmi_types.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

Cell parameters_of(const gemmi::UnitCell& cell) {
  return {cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma};
}

const gemmi::Mtz::Column* free_flag_column(const gemmi::Mtz& mtz) {
  const auto found = std::ranges::find_if(mtz.columns, [](const gemmi::Mtz::Column& column) {
    return column.type == 'I' &&
           (boost::icontains(column.label, "free") || boost::iequals(column.label, "test") ||
            boost::iequals(column.label, "status"));
  });
  return found == mtz.columns.end() ? nullptr : &*found;
}

/// The columns to average for an intensity: the first mean or pair of mates, of intensities or else of
/// amplitudes.
std::vector<const gemmi::Mtz::Column*> measured_columns(const gemmi::Mtz& mtz) {
  for (const char type : std::string_view("JKFG")) {
    std::vector<const gemmi::Mtz::Column*> columns = mtz.columns_with_type(type);
    columns.resize(std::min<std::size_t>(columns.size(), type == 'K' || type == 'G' ? 2 : 1));
    if (!columns.empty()) return columns;
  }
  return {};
}

Reference reference_from_mtz(ByteSpan bytes) {
  check_mtz_layout(bytes);
  gemmi::Mtz mtz;
  gemmi::MemoryStream stream(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  mtz.read_stream(stream, /*with_data=*/true);
  if (!mtz.batches.empty() || !mtz.columns_with_type('Y').empty())
    throw InputError("it is unmerged; merge it first, and give the merged file");
  const gemmi::Mtz::Column* flags = free_flag_column(mtz);
  const std::vector<const gemmi::Mtz::Column*> measured = measured_columns(mtz);
  Reference reference{parameters_of(mtz.get_cell(measured.empty() ? -1 : measured.front()->dataset_id)),
                      mtz.spacegroup != nullptr ? mtz.spacegroup->xhm() : ""};
  for (int row = 0; row < mtz.nreflections; ++row) {
    ReferenceReflection& reflection = reference.reflections.emplace_back();
    reflection.index = checked_index(mtz.columns[0][row], mtz.columns[1][row], mtz.columns[2][row]);
    if (flags != nullptr) reflection.free_flag = checked_flag((*flags)[row]);
    for (const gemmi::Mtz::Column* column : measured) {
      const float value = (*column)[row];
      const float intensity = column->type == 'F' || column->type == 'G' ? square(value) : value;
      if (std::isfinite(intensity))
        reflection.intensity = (reflection.intensity.value_or(intensity) + intensity) / 2;
    }
  }
  return reference;
}

Reference reference_from_pdb(std::string_view text) {
  const gemmi::Structure structure = gemmi::read_pdb_from_memory(text.data(), text.size(), "the model");
  Reference reference{parameters_of(structure.cell), structure.spacegroup_hm};
  if (structure.models.empty()) return reference;
  // SCALE records may give the coordinates another frame than the usual one.
  const gemmi::UnitCell usual(reference.cell);
  std::vector<gemmi::Transform> copies(
      1);  // the atoms as they are, and the copies that MTRIX records ask for
  for (const gemmi::NcsOp& op : structure.ncs) {
    if (!op.given) copies.push_back(op.tr);
  }
  for (const gemmi::Transform& copy : copies) {
    for (const gemmi::const_CRA site : structure.models.front().all()) {
      const gemmi::Atom& atom = *site.atom;
      const gemmi::Position at =
          usual.orthogonalize(structure.cell.fractionalize(gemmi::Position(copy.apply(atom.pos))));
      reference.atoms.push_back(
          {.position = {static_cast<float>(at.x), static_cast<float>(at.y), static_cast<float>(at.z)},
           .atomic_number = atom.element.atomic_number(),
           .occupancy = atom.occ,
           .b_factor = atom.b_iso,
           .chain = site.chain->name,
           .residue = site.residue->name,
           .name = atom.name,
           .residue_number = site.residue->seqid.num.value,
           .insertion_code = site.residue->seqid.icode,
           .conformer = atom.altloc != '\0' ? atom.altloc : ' ',
           .is_hetero = site.residue->het_flag == 'H'});
    }
  }
  return reference;
}

bool has_line_starting(std::string_view text, const std::string& start) {
  return text.starts_with(start) || text.find("\n" + start) != std::string_view::npos;
}

Reference reference_of_any_kind(ByteSpan bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.empty()) throw InputError("the file is empty");
  if (text.starts_with("MTZ ")) return reference_from_mtz(bytes);
  if (text.find('\0') == std::string_view::npos) {
    if (has_line_starting(text, "data_")) return reference_from_cif(text);
    if (has_line_starting(text, "ATOM  ") || has_line_starting(text, "HETATM") ||
        has_line_starting(text, "CRYST1"))
      return reference_from_pdb(text);
  }
  throw InputError("this is not a PDB, mmCIF or MTZ file; a reference is a model, merged data or free flags");
}

/// Checks the cell against the space group, and gives the group its full name.
void settle_symmetry(Reference& reference) {
  constexpr double shortest_edge = 2, longest_edge = 3000;  // angstrom, from a metal to a large virus
  constexpr double metric_tolerance = 0.02;  // relative; accepts a cell that was refined freely
  const Cell& cell = reference.cell;
  const auto is_edge = [&](double edge) { return edge >= shortest_edge && edge <= longest_edge; };
  const auto is_angle = [](double angle) { return angle > 0 && angle < 180; };
  if (!std::all_of(cell.begin(), cell.begin() + 3, is_edge) ||
      !std::all_of(cell.begin() + 3, cell.end(), is_angle) || !(gemmi::UnitCell(cell).volume > 1))
    throw InputError(
        "it has no unit cell; a reference must be of the same crystal form, so a prediction will not do");
  constexpr std::size_t longest_symbol = 32;  // characters; longer text is not shown to gemmi
  const bool may_be_one = reference.space_group.size() < longest_symbol &&
                          reference.space_group.find_first_of("123456789") != std::string::npos;
  const gemmi::SpaceGroup* group =
      may_be_one ? gemmi::find_spacegroup_by_name(reference.space_group, cell[3], cell[5]) : nullptr;
  if (group == nullptr) throw InputError("it has no space group, or one that is not known");
  if (!group->is_sohncke())
    throw InputError("its space group, " + group->xhm() + ", is not that of a chiral molecule");
  const Mat3 axes = from_gemmi(gemmi::UnitCell(cell).orth.mat);
  for (const gemmi::Op& op : group->operations().sym_ops) {
    const Mat3 turned_axes = axes * from_gemmi(op.rot);
    const auto differs = [&](Vec3 before, Vec3 after) {
      return std::fabs(norm(after) / norm(before) - 1) > metric_tolerance;
    };
    if (differs(axes.a, turned_axes.a) || differs(axes.b, turned_axes.b) || differs(axes.c, turned_axes.c) ||
        differs(axes.a + axes.b + axes.c, turned_axes.a + turned_axes.b + turned_axes.c))
      throw InputError("its cell does not suit its space group, " + group->xhm());
  }
  reference.space_group = group->xhm();
}

void check_atoms(const std::vector<ModelAtom>& atoms) {
  constexpr float farthest = 1e4, highest_b = 2000, highest_occupancy = 10;  // far beyond any model's
  constexpr int heaviest = 98;  // californium, the last element with a tabulated form factor
  for (const ModelAtom& atom : atoms) {
    if (atom.atomic_number > heaviest || !(norm(atom.position) < farthest) ||
        !(std::fabs(atom.b_factor) < highest_b) ||
        !(atom.occupancy >= 0 && atom.occupancy < highest_occupancy))
      throw InputError(fmt::format("its atom {} has an impossible element, position, occupancy or B factor",
                                   atom.label()));
  }
  if (!atoms.empty() && std::ranges::all_of(atoms, [](const ModelAtom& atom) { return atom.occupancy == 0; }))
    throw InputError("all its atoms have an occupancy of 0");
}

/// CCP4 marks the free set with 0, among several sets of one size. CNS and Phenix mark it with 1, and the far
/// larger working set with 0. SHELX uses -1 and 1. Flags that are all alike mark no free set.
void settle_flags(std::vector<ReferenceReflection>& reflections) {
  std::map<int, std::size_t> counts;
  for (const ReferenceReflection& each : reflections) {
    if (each.free_flag) ++counts[*each.free_flag];
  }
  if (counts.size() > 2 && counts.contains(0)) return;
  const auto rarest = std::ranges::min_element(counts, {}, [](const auto& each) { return each.second; });
  for (ReferenceReflection& each : reflections) {
    if (counts.size() < 2) each.free_flag.reset();
    if (each.free_flag)
      each.free_flag = *each.free_flag == (counts.size() == 2 ? rarest : counts.begin())->first ? 0 : 1;
  }
}

}  // namespace

Reference parse_reference(ByteSpan bytes) try {
  Reference reference = reference_of_any_kind(bytes);
  settle_flags(reference.reflections);
  std::erase_if(reference.reflections,
                [](const ReferenceReflection& each) { return !each.intensity && !each.free_flag; });
  if (reference.atoms.empty() && reference.reflections.empty())
    throw InputError("it has no atoms, merged intensities, amplitudes or free flags");
  settle_symmetry(reference);
  check_atoms(reference.atoms);
  return reference;
} catch (const InputError&) {
  throw;
} catch (const std::exception& error) {
  throw InputError(std::string("the file is damaged (") + error.what() + ")");
}

Reference read_reference(const std::filesystem::path& path) try {
  if (std::error_code unreachable; std::filesystem::is_directory(path, unreachable))
    throw InputError("this is a folder; name a file in it");
  return parse_reference(read_file(path));
} catch (const InputError& error) {
  throw InputError(path.string() + ": " + error.what());
}

}  // namespace braggd
