// Chooses which of a merge's members to merge: the largest cluster that agrees in cell and intensities.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/point_groups.hpp"
#include "model/results/merge_options.hpp"
#include "model/results/merged.hpp"

namespace braggd {

/// The intensities of members that share a cell. Each one's `sweep` is its member's place among those
/// members.
struct MemberEvidence {
  std::vector<Normalised> intensities;
  PointGroup group{identity()}, lattice{identity()};
};

/// Gathers the evidence of the members with these numbers. If it throws NotMerged, they count as one cluster.
using GatherEvidence = std::function<MemberEvidence(std::span<const int> members)>;

/// `axes` has each member's reduced axes, and is empty for a member with no intensities. Throws NotMerged if
/// the options name a cluster that does not exist.
std::vector<MemberReport> choose_members(std::span<const std::optional<Mat3>> axes,
                                         const GatherEvidence& gather, const MergeOptions& options);

/// Cells match if their edges agree to this fraction, and their angles to this many radians. Empirical: a
/// short sweep's rough cell must pass, and a different crystal form must not.
constexpr float isomorphous_within = 0.03F;

}  // namespace braggd
