#pragma once

#include <filesystem>

#include "model/results/observation.hpp"

namespace braggd {

struct UnmergedFile {
  Dataset dataset;  // its sweeps are not oriented, and its frames are the batches less one
  std::int64_t
      unusable_rows{};  // with no intensity or no sigma, or part of a reflection that is not all there
};

/// These throw InputError.
UnmergedFile parse_unmerged_mtz(std::vector<std::uint8_t> bytes, const MakeStore& make_store);
UnmergedFile read_unmerged_mtz(const std::filesystem::path& path, const MakeStore& make_store);

}  // namespace braggd
