#include "output/final_cif.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "crystal/symmetry/crystal_symmetry.hpp"
#include "output/row_text.hpp"
#include "output/whole_file.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

/// Tags without their category, and values as CIF text.
using CifItems = std::vector<std::pair<std::string, std::string>>;

std::string cif_number(const std::optional<double>& value, int decimals) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : "?";
}

std::string cif_pairs(std::string_view category, const CifItems& items) {
  std::string text;
  for (const auto& [tag, value] : items) text += fmt::format("_{}.{} {}\n", category, tag, value);
  return text + '\n';
}

std::string cif_loop_head(std::string_view category, const std::vector<std::string>& tags) {
  std::string text = "loop_\n";
  for (const std::string& tag : tags) text += fmt::format("_{}.{}\n", category, tag);
  return text;
}

std::string cif_loop(std::string_view category, const std::vector<CifItems>& rows) {
  std::vector<std::string> tags;
  for (const auto& [tag, value] : rows.front()) tags.push_back(tag);
  std::string text = cif_loop_head(category, tags);
  for (const CifItems& row : rows) {
    for (const auto& [tag, value] : row) text += value + ' ';
    text.back() = '\n';
  }
  return text + '\n';
}

std::string cif_crystal(const FinishedData& data, const CrystalSymmetry& symmetry) {
  CifItems cell{{"entry_id", "braggd"}};
  for (std::size_t i = 0;
       const char* tag : {"length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"})
    cell.emplace_back(tag, cif_number(data.cell.at(i++), 4));
  // The archive writes a rhombohedral group on hexagonal axes with an H.
  std::string group = symmetry.group().hm;
  if (symmetry.group().ext == 'H') group.front() = 'H';
  return "_entry.id braggd\n\n" + cif_pairs("cell", cell) +
         cif_pairs("symmetry", {{"entry_id", "braggd"},
                                {"space_group_name_H-M", "'" + group + "'"},
                                {"Int_Tables_number", std::to_string(symmetry.group().number)}}) +
         cif_pairs("exptl_crystal", {{"id", "1"}});
}

std::string cif_software(const Provenance& provenance) {
  constexpr std::size_t width = 100;
  std::vector<CifItems> rows;
  for (const char* step : {"'data reduction'", "'data scaling'"})
    rows.push_back({{"pdbx_ordinal", std::to_string(rows.size() + 1)},
                    {"name", "braggd"},
                    {"version", BRAGGD_VERSION},
                    {"classification", step}});
  return cif_pairs("audit",
                   {{"revision_id", "1"},
                    {"creation_method", fmt::format("\n;{}\n;", fmt::join(provenance.lines(width), "\n"))}}) +
         cif_loop("software", rows);
}

/// The items whose names are the same for a shell and for all the data.
CifItems cif_shared_statistics(const TableShell& shell) {
  return {{"pdbx_redundancy", cif_number(shell.multiplicity, 2)},
          {"pdbx_Rrim_I_all", cif_number(shell.r_meas, 4)},
          {"pdbx_Rpim_I_all", cif_number(shell.r_pim, 4)},
          {"pdbx_R_split", cif_number(shell.r_split, 4)},
          {"pdbx_CC_half", cif_number(shell.cc_half, 4)},
          {"pdbx_CC_star", cif_number(shell.cc_star, 4)},
          {"pdbx_percent_possible_anomalous", cif_number(100 * shell.anomalous_completeness, 2)},
          {"pdbx_redundancy_anomalous", cif_number(shell.anomalous_multiplicity, 2)},
          {"pdbx_CC_half_anomalous", cif_number(shell.cc_anomalous, 4)},
          {"pdbx_absDiff_over_sigma_anomalous", cif_number(shell.anomalous_signal, 3)}};
}

std::string cif_statistics(const TableOne& table) {
  const TableShell& all = table.overall;
  CifItems overall{{"entry_id", "braggd"},
                   {"pdbx_ordinal", "1"},
                   {"pdbx_diffrn_id", "1"},
                   {"d_resolution_low", cif_number(all.d_max, 3)},
                   {"d_resolution_high", cif_number(all.d_min, 3)},
                   {"pdbx_number_measured_all", std::to_string(all.observations)},
                   {"number_obs", std::to_string(all.unique)},
                   {"percent_possible_obs", cif_number(100 * all.completeness, 2)},
                   {"pdbx_netI_over_sigmaI", cif_number(all.i_over_sigma, 2)},
                   {"pdbx_Rmerge_I_obs", cif_number(all.r_merge, 4)},
                   {"B_iso_Wilson_estimate", cif_number(table.wilson_b, 2)}};
  std::ranges::move(cif_shared_statistics(all), std::back_inserter(overall));
  std::vector<CifItems> shells;
  for (const TableShell& shell : table.shells) {
    shells.push_back({{"pdbx_ordinal", std::to_string(shells.size() + 1)},
                      {"pdbx_diffrn_id", "1"},
                      {"d_res_low", cif_number(shell.d_max, 3)},
                      {"d_res_high", cif_number(shell.d_min, 3)},
                      {"number_measured_all", std::to_string(shell.observations)},
                      {"number_unique_obs", std::to_string(shell.unique)},
                      {"percent_possible_all", cif_number(100 * shell.completeness, 2)},
                      {"meanI_over_sigI_obs", cif_number(shell.i_over_sigma, 2)},
                      {"Rmerge_I_obs", cif_number(shell.r_merge, 4)}});
    std::ranges::move(cif_shared_statistics(shell), std::back_inserter(shells.back()));
  }
  return cif_pairs("reflns", overall) + cif_loop("reflns_shell", shells);
}

std::string cif_merged_rows(const FinishedData& data, const CrystalSymmetry& symmetry) {
  RowText rows;
  for (const FinalReflection& each : data.reflections) {
    const char* status = each.free_flag == 0 ? "f" : "o";
    rows << "1 1 1" << each.index.h << each.index.k << each.index.l << (each.mean.sigma > 0 ? status : "x")
         << each.free_flag;
    // A centric reflection has no second mate.
    const bool is_centric = symmetry.is_centric(each.index);
    for (const auto [value, sigma] : {each.mean, each.plus, is_centric ? Intensity{} : each.minus,
                                      each.f_mean, each.f_plus, is_centric ? Intensity{} : each.f_minus}) {
      if (sigma > 0) {
        rows << value << sigma;
      } else {
        rows << "? ?";
      }
    }
    rows.end_row();
  }
  return cif_loop_head("refln", {"crystal_id",       "wavelength_id",
                                 "scale_group_code", "index_h",
                                 "index_k",          "index_l",
                                 "status",           "pdbx_r_free_flag",
                                 "intensity_meas",   "intensity_sigma",
                                 "pdbx_I_plus",      "pdbx_I_plus_sigma",
                                 "pdbx_I_minus",     "pdbx_I_minus_sigma",
                                 "F_meas_au",        "F_meas_sigma_au",
                                 "pdbx_F_plus",      "pdbx_F_plus_sigma",
                                 "pdbx_F_minus",     "pdbx_F_minus_sigma"}) +
         rows.text() + '\n';
}

/// Describes each set of measurements, of which there is one for each of the wavelengths.
std::string cif_measurements(const std::vector<float>& wavelengths, const char* details) {
  std::vector<CifItems> sets, radiations, lengths;
  for (const float wavelength : wavelengths) {
    const std::string id = std::to_string(sets.size() + 1);
    sets.push_back({{"id", id}, {"crystal_id", "1"}, {"details", details}});
    radiations.push_back({{"diffrn_id", id}, {"wavelength_id", id}});
    lengths.push_back(
        {{"id", id},
         {"wavelength", cif_number(wavelength > 0 ? std::optional(wavelength) : std::nullopt, 5)}});
  }
  return cif_loop("diffrn", sets) + cif_loop("diffrn_radiation", radiations) +
         cif_loop("diffrn_radiation_wavelength", lengths);
}

std::string cif_unmerged_rows(const MergedData& merged, std::span<const Observation> observations,
                              std::int64_t id) {
  RowText rows;
  for (const Observation& each : observations) {
    const ScaledSweep& scaled = merged.sweeps[each.sweep];
    rows << each.sweep + 1 << id++ << each.index.h << each.index.k << each.index.l << each.intensity
         << each.sigma << degrees(scaled.sweep.goniometer.angle_rad(each.frame))
         << scaled.sweep.first_frame + scaled.sweep.place_of(each.frame) + scaled.batch_offset;
    rows.end_row();
  }
  return rows.text();
}

void write_unmerged_block(const FinishedData& data, const MergedData& merged, const CrystalSymmetry& symmetry,
                          std::ofstream& file) {
  constexpr std::size_t rows_a_share = 2048;  // formatting the text takes far longer than writing it
  std::vector<float> wavelengths;
  for (const ScaledSweep& each : merged.sweeps) wavelengths.push_back(each.sweep.geometry.wavelength);
  file << "data_unmerged\n\n"
       << cif_crystal(data, symmetry) << cif_measurements(wavelengths, "'scaled unmerged data'")
       << cif_loop_head("diffrn_refln", {"diffrn_id", "id", "index_h", "index_k", "index_l", "intensity_net",
                                         "intensity_sigma", "pdbx_scan_angle", "pdbx_image_id"});

  std::int64_t rows = 0;
  merged.observations.for_each_block([&](std::vector<Observation> block) {
    std::erase_if(block, [&](const Observation& each) {
      return !symmetry.is_within(each.index, data.table.overall.d_max, data.table.overall.d_min) ||
             data.leaves_out(merged.sweeps[each.sweep], each);
    });
    const std::int64_t first_id = std::exchange(rows, rows + std::ssize(block)) + 1;
    std::vector<std::string> parts(divide_up(block.size(), rows_a_share));
    for_each_range(block.size(), rows_a_share, [&](std::size_t first, std::size_t end) {
      parts[first / rows_a_share] = cif_unmerged_rows(merged, std::span(block).subspan(first, end - first),
                                                      first_id + static_cast<std::int64_t>(first));
    });
    for (const std::string& part : parts) file << part;
  });
}

}  // namespace

void write_final_cif(const FinishedData& data, const MergedData& merged, const Provenance& provenance,
                     const std::filesystem::path& path) {
  const CrystalSymmetry symmetry(data.cell, data.space_group);
  write_whole(path, [&](std::ofstream& file) {
    file << "data_merged\n\n"
         << cif_crystal(data, symmetry) << cif_software(provenance)
         << cif_measurements({data.wavelength}, "'merged data, with French-Wilson amplitudes'")
         << cif_pairs("reflns_scale", {{"group_code", "1"}}) << cif_statistics(data.table)
         << cif_merged_rows(data, symmetry);
    if (merged.observations.count > 0) write_unmerged_block(data, merged, symmetry, file);
  });
}

}  // namespace braggd
