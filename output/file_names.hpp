// The names of the files in a results folder. docs/files.md describes them.
#pragma once

#include <string>

namespace braggd::file_names {

constexpr const char* frames_name = "frames.jsonl";
constexpr const char* summary_name = "summary.json";
constexpr const char* results_name = "results.h5";
constexpr const char* merged_name = "merged.mtz";
constexpr const char* unmerged_name = "unmerged.mtz";
constexpr const char* final_mtz_name = "final.mtz";
constexpr const char* final_cif_name = "final.cif";
constexpr const char* maps_name = "maps.mtz";
constexpr const char* fitted_name = "fitted.pdb";
constexpr const char* density_name = "density.svg";
constexpr const char* report_name = "report.html";
constexpr const char* ispyb_name = "ispyb.xml";
constexpr const char* refined_geometry_name = "refined.geom";

constexpr const char* groups_name = "groups";
constexpr const char* ended_groups_name = "ended_groups";

/// A file of one wavelength or one state, such as merged_light.mtz.
inline std::string part_name(const char* kind, const std::string& part) {
  return kind + ('_' + part) + ".mtz";
}

}  // namespace braggd::file_names
