// The warnings that a series' frames and model raise, in words and figures.
#pragma once

#include <vector>

#include "crystal/indexing/list_indexer.hpp"
#include "model/results/series.hpp"

namespace braggd {

Advice hot_pixels_warning(int pixels);
Advice ice_warning(std::int64_t frames);
Advice shadow_warning(float shadowed_share);
/// `smaller_share` is empty if the pieces are integrated as two lattices.
Advice split_warning(float angle_rad, std::optional<float> smaller_share);
Advice second_lattice_warning(std::int64_t frames, std::int64_t indexed_frames);

Advice start_missed_warning(const SeriesInfo& series);
/// `why_no_pose` is why the header does not place the detector, or empty.
Advice no_geometry_warning(const std::string& missing, const std::string& why_no_pose);
Advice no_diffraction_warning(std::int64_t frames);
Advice analysis_failed_warning(const std::string& why);
/// For a frame that is lost, has had stages shed, or is too saturated for spots to be seen.
std::optional<Advice> frame_warning(const FrameResult& frame);

/// For a running series that has failed to index so often that most of its frames are no longer searched.
Advice hopeless_warning(std::int64_t hits);
/// For a series that has ended with no lattice, or with one that does not fit its spots.
std::optional<Advice> indexing_warning(const SeriesInfo& series, const SeriesTotals& totals);
Advice cell_mismatch_warning(const Lattice& found, std::int64_t hits, bool goes_on);
/// Each vector is the rotation axis times the angle of one frame, in radians.
Advice spindle_warning(Vec3 stated, Vec3 measured);

/// For the earlier series of a group that have another cell.
Advice other_cells_warning(int series);
/// `reason` completes "It is left out of the merge, since".
Advice left_out_warning(const std::string& name, const std::string& reason);
/// One warning for each sweep of a dataset that is not in the merge. `place` is the dataset's index among the
/// merged datasets.
std::vector<Advice> sweeps_left_out(const MergedData& merged, int place, const Dataset& dataset,
                                    const std::string& name);

}  // namespace braggd
