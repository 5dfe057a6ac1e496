// Holding merged data against the simulator's truth, and reading the files back.
#pragma once

#include <H5Cpp.h>

#include "crystal/merging/merge.hpp"
#include "tests/support/support.hpp"

namespace braggd::test {

struct MergeScore {
  /// The group that was chosen has the true lattice, the true point group, and the true absences among the
  /// reflections that were measured. Alternatives do not count.
  bool space_group_right{};
  double cc{};  // with the truth, both normalised by resolution
  double cc_anomalous{};
};

/// The simulation is that of the merge's first sweep. Reflections beyond the detector's edge are left out.
MergeScore score(const MergedData& merged, const Simulation& simulation);
/// For stills, by whichever way of indexing the lattice fits best.
MergeScore score_serial(const MergedData& merged, const Simulation& simulation);

/// The standard deviation of observations from the mean of the others, over sigma, in each tenth by
/// intensity.
std::vector<double> deviations_by_tenth(const MergedData& merged);

/// A sweep's observations straight from the truth, with noise, a drifting scale and a growing B factor.
Dataset measure(const Simulation& simulation);
/// Likewise for stills, which differ in scale, and are each indexed in any of the ways that their lattice
/// allows.
StillsRun measure_stills(const Simulation& simulation);
MergedData merge(std::span<const Dataset> datasets, const MergeOptions& options = {},
                 const std::string& device = "cpu");

/// Every number that the merge gives, to compare two to the bit.
std::vector<float> merged_numbers(const MergedData& merged);

/// The share of the reflections whose two means are within that many sigmas.
double share_within(const MergedData& first, const MergedData& second, double sigmas);

/// Of a table in results.h5, such as "frames/scale".
template <class T>
std::vector<T> read_column(const std::filesystem::path& path, const std::string& name) {
  const H5::DataSet column = H5::H5File(path, H5F_ACC_RDONLY).openDataSet("/entry/" + name);
  std::vector<T> values(column.getSpace().getSimpleExtentNpoints());
  column.read(values.data(), std::is_same_v<T, int> ? H5::PredType::NATIVE_INT : H5::PredType::NATIVE_FLOAT);
  return values;
}

}  // namespace braggd::test
