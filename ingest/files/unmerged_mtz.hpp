// Reads an unmerged MTZ file, from braggd or another program, as observations to scale and merge.
#pragma once

#include <filesystem>

#include "model/results/observation.hpp"

namespace braggd {

struct UnmergedFile {
  Dataset dataset;  // the sweeps have no orientation yet; frame number = batch number - 1
  /// Rows with no intensity, no sigma or an absurd index, and partials that do not add up to a full
  /// reflection.
  std::int64_t unusable_rows{};
};

/// Both functions throw InputError.
UnmergedFile parse_unmerged_mtz(std::vector<std::uint8_t> bytes, const MakeStore& make_store);
UnmergedFile read_unmerged_mtz(const std::filesystem::path& path, const MakeStore& make_store);

}  // namespace braggd
