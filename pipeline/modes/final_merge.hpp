// The final merge of rotations or of stills. A series and `braggd merge` both go this way.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/backend/scale_fitter.hpp"
#include "model/results/group_archive.hpp"
#include "model/results/merge_options.hpp"
#include "model/results/series.hpp"

namespace braggd {

/// A series' intensities so far.
struct Intensities : MergeMember {
  std::shared_ptr<const PixelMask> mask;  // for a rotation, to predict the coverage of later frames
  bool cell_was_wrong{};                  // the given cell was a hint, and the series went on without it
  const Reference* symmetry_from{};       // if set, the merge takes this reference's cell and space group
};

/// A member that is already known to be left out gives empty data.
template <class Data>
std::vector<Data> all_as(std::span<const Intensities> group) {
  std::vector<Data> all;
  for (const Intensities& each : group) all.push_back(each.why_left_out.empty() ? each.as<Data>() : Data{});
  return all;
}

struct MergeOutcome {
  SeriesReduced reduced;
  std::vector<CrystalForm> forms;  // of stills: the sets of crystals whose cells agree
  std::string why_not_merged;
  bool failed{};      // because of an error, and not for want of data
  bool only_noise{};  // the intensities were too weak to merge

  /// Stores the result of `merge()`, or the reason why it threw.
  template <class Merge>
  void attempt(Merge merge) try {
    reduced.merged = std::make_shared<const MergedData>(merge());
  } catch (const NotMerged& error) {
    why_not_merged = error.what();
    only_noise = dynamic_cast<const NoSignal*>(&error) != nullptr;
  } catch (const std::exception& error) {
    why_not_merged = std::string("merging failed (") + error.what() + ")";
    failed = true;
  }
};

struct FinalMerge {
  std::span<const Intensities> group;
  MergeOptions options;
  ScaleFitter& fitter;
  MakeStore make_store;
};

/// In both outcomes, the sweeps or the placed stills are those of the group's last member.
MergeOutcome merge_rotations(const FinalMerge& job);
/// Unless `why_only_sorted` is empty, the crystals are only sorted by their cells.
MergeOutcome merge_stills(const FinalMerge& job, const std::string& why_only_sorted = "");

}  // namespace braggd
