#include "output/fitted_pdb.hpp"

#include <fmt/format.h>

#include <gemmi/elem.hpp>
#include <gemmi/symmetry.hpp>

#include "output/whole_file.hpp"

namespace braggd {
namespace {

/// The format's columns are fixed, so longer names are cut, and larger numbers begin again from 0.
std::string pdb_atom_record(const ModelAtom& atom, std::size_t serial) {
  constexpr std::size_t serial_limit = 100000;
  constexpr int residue_limit = 10000;
  const std::string element = gemmi::Element(atom.atomic_number).uname();
  // A name begins in its second column, unless it fills all four or its element has two letters.
  const std::string name = (atom.name.size() < 4 && element.size() == 1 ? " " : "") + atom.name;
  const auto [x, y, z] = atom.position;
  return fmt::format(
      "{:6}{:5} {:4.4}{}{:>3.3}{:>2.2}{:4}{}   {:8.3f}{:8.3f}{:8.3f}{:6.2f}{:6.2f}          {:>2}\n",
      atom.is_hetero ? "HETATM" : "ATOM", serial % serial_limit, name, atom.conformer, atom.residue,
      atom.chain, atom.residue_number % residue_limit, atom.insertion_code, x, y, z, atom.occupancy,
      atom.b_factor, element);
}

}  // namespace

void write_fitted_pdb(const FinishedData& data, const Provenance& provenance,
                      const std::filesystem::path& path) {
  constexpr std::size_t remark_width = 69;
  std::string text = "REMARK  99 A first look: the reference model after a rigid-body fit alone.\n";
  for (const std::string& line : provenance.lines(remark_width)) text += "REMARK  99 " + line + '\n';
  const gemmi::SpaceGroup& group = *gemmi::find_spacegroup_by_name(data.space_group);
  const std::string group_name = group.ext == 'H' ? "H" + std::string(group.hm).substr(1) : group.hm;
  const auto [a, b, c, alpha, beta, gamma] = data.cell;
  text += fmt::format("CRYST1{:9.3f}{:9.3f}{:9.3f}{:7.2f}{:7.2f}{:7.2f} {:11}\n", a, b, c, alpha, beta, gamma,
                      group_name);
  for (std::size_t serial = 0; const ModelAtom& atom : data.map->atoms)
    text += pdb_atom_record(atom, ++serial);
  write_text(text + "END\n", path);
}

}  // namespace braggd
