// From merged data to the finished data set.
#pragma once

#include <span>

#include "crystal/finishing/table_one.hpp"
#include "model/results/finished.hpp"

namespace braggd {

struct FinishOptions {
  ResolutionLimits limits;
  bool keep_all{};  // harmful frames are found, but are not left out
  std::span<const ReferenceReflection>
      free_flags;  // a reference's, on the data's axes; empty for the merge's
};

/// The observations keep the scales and sigmas of the merge. The result has no references and no map yet.
FinishedData finish_data(const MergedData& merged, const FinishOptions& options);

}  // namespace braggd
