// What the readers of unmerged intensities return, and the checks that they share.
#pragma once

#include <gemmi/symmetry.hpp>
#include <gemmi/unitcell.hpp>
#include <vector>

#include "model/results/observation.hpp"

namespace braggd {

struct UnmergedFile {
  Dataset dataset;  // frame number = batch number - 1; a sweep has no orientation unless the file's is sound
  /// Rows with no intensity, no sigma or an absurd index, rows that the file marks as rejected, and partials
  /// that do not add up to a full reflection.
  std::int64_t unusable_rows{};
};

/// Both limits are far beyond any real file's values, and only catch damage.
constexpr double implausible_index = 1e4;
constexpr double implausible_batch = 1e6;

/// Whether a cell could be a crystal's.
bool is_plausible(const gemmi::UnitCell& cell);
bool is_plausible_a_matrix(const Mat3& a_matrix);

/// The change of basis from a space group's cell to a primitive one.
Mat3 to_primitive_cb_op(const gemmi::SpaceGroup& group);

/// Reindexes observations from the file's cell to the primitive one. Drops those that the centring forbids,
/// and those far beyond the rest, since one damaged index would otherwise set the resolution limit.
void keep_on_primitive_cell(std::vector<Observation>& observations, const gemmi::UnitCell& cell,
                            const gemmi::SpaceGroup& group);

}  // namespace braggd
