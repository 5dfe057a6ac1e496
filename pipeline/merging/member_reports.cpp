#include "pipeline/merging/member_reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include <optional>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/crystal_symmetry.hpp"
#include "pipeline/advice/warnings.hpp"

namespace braggd {
namespace {

/// A reduced cell in the setting of the merge; unchanged if it is another cell.
Cell in_merged_setting(const Cell& reduced, const CrystalSymmetry& symmetry) {
  constexpr float alike_within = 0.06F;  // twice what the members may differ by
  const Mat3 model = symmetry.reduced_axes();
  const std::optional<Mat3> alike = matching_axes(axes_of(reduced), model, alike_within);
  return alike ? cell_of(*alike * in_terms_of(model, symmetry.axes())) : reduced;
}

std::optional<Advice> clusters_warning(std::span<const MemberReport> members) {
  std::map<int, int> sizes;
  for (const MemberReport& member : members) sizes[member.cluster] += member.cluster > 0 ? 1 : 0;
  std::vector<int> large;
  for (const auto& [cluster, size] : sizes) {
    if (size > 1) large.push_back(size);
  }
  if (large.size() < 2) return std::nullopt;
  return Advice{
      "several_clusters",
      fmt::format(
          "The members fall into {} isomorphous clusters, of {}. Set cluster to merge another of them.",
          large.size(), fmt::join(large, " and ")),
      {{"clusters", large.size()}}};
}

std::optional<Advice> wavelengths_warning(std::span<const MergedPart> parts) {
  if (parts.empty() || parts.front().is_state) return std::nullopt;
  return Advice{"several_wavelengths",
                fmt::format("The data have {} wavelengths, which merged.mtz and final.mtz mix. For anomalous "
                            "differences, use each one's own files, such as final_{}.mtz.",
                            parts.size(), parts.front().name),
                {{"wavelengths", parts.size()}}};
}

}  // namespace

MergeReport with_named_members(MergeReport report, std::span<const Intensities> group) {
  const CrystalSymmetry symmetry(report.cell, report.space_group);
  report.members.resize(group.size());
  for (std::size_t i = 0; i < group.size(); ++i) {
    MemberReport& member = report.members[i];
    member.name = group[i].name;
    if (member.cell) member.cell = in_merged_setting(*member.cell, symmetry);
    if (!group[i].why_left_out.empty()) member.reason = group[i].why_left_out;
  }
  std::erase_if(report.members, [](const MemberReport& each) { return each.name.empty(); });
  return report;
}

std::vector<Advice> member_warnings(const MergedData& merged, std::span<const Intensities> group,
                                    bool of_empty_members) {
  std::vector<Advice> warnings;
  for (int i = 0; i < std::ssize(group); ++i) {
    const MemberReport& member = merged.report.members.at(i);
    if (!group[i].why_left_out.empty()) {
      warnings.push_back(left_out_warning(group[i].name, group[i].why_left_out));
    } else if (!member.is_left_out()) {
      std::ranges::move(sweeps_left_out(merged, i, group[i].as<Dataset>(), group[i].name),
                        std::back_inserter(warnings));
    } else if (member.cell || of_empty_members) {
      warnings.push_back(left_out_warning(group[i].name, member.reason));
    }
  }
  for (const MergedPart& part : merged.report.parts) {
    if (part.is_state && !part.data)
      warnings.push_back(
          {"bad_settings", "split: no crystal has the state " + part.name + "; check the frames' numbers."});
  }
  for (const std::optional<Advice>& warning :
       {clusters_warning(merged.report.members), wavelengths_warning(merged.report.parts)}) {
    if (warning) warnings.push_back(*warning);
  }
  return warnings;
}

}  // namespace braggd
