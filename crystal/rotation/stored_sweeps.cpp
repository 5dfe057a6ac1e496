#include "crystal/rotation/stored_sweeps.hpp"

#include <algorithm>
#include <vector>

#include "crystal/integration/shoebox_accumulator.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/lattice/centring.hpp"

namespace braggd {

Dataset dataset_of(std::span<const IntegratedSweep> sweeps, const MakeStore& make_store) {
  Dataset dataset{.observations = {make_store()}};
  for (const IntegratedSweep& stored : sweeps) {
    if (stored.reflections.size() < fewest_to_show_centring) continue;
    const Mat3 cb_op = primitive_cb_op_of(stored.reflections);
    Sweep sweep = stored.sweep;
    sweep.a_matrix = a_matrix_in_basis(sweep.a_matrix, cb_op);
    sweep.is_further_lattice = std::ranges::any_of(
        dataset.sweeps, [&](const Sweep& earlier) { return earlier.shares_frames_with(sweep); });
    std::vector<SweepReflection> reflections;
    for (const IntegratedReflection& each : stored.reflections)
      reflections.push_back({{.index = reindexed(each.index, cb_op),
                              .sweep = static_cast<int>(dataset.sweeps.size()),
                              .centre = each.centre,
                              .frame = each.frame,
                              .correction = each.correction},
                             {.fitted = each.fitted.value,
                              .fitted_sigma = each.fitted.sigma,
                              .partiality = each.partiality,
                              .recorded = each.recorded,
                              .flags = each.flags,
                              .profile_error = each.profile_error}});
    dataset.observations.append(observations_of(reflections));
    dataset.sweeps.push_back(std::move(sweep));
  }
  return dataset;
}

}  // namespace braggd
