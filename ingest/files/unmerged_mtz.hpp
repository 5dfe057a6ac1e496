// Reads an unmerged MTZ file, from braggd or another program, as observations to scale and merge.
#pragma once

#include <filesystem>

#include "ingest/files/unmerged_file.hpp"

namespace braggd {

/// Column labels match in any letter case, and rows with a non-zero FLAG are left out. The sweeps have no
/// orientation yet. Throws InputError.
UnmergedFile parse_unmerged_mtz(std::vector<std::uint8_t> bytes, const MakeStore& make_store);

/// Reads an MTZ file or one of XDS's, as the contents show. Throws InputError, whose text names the file.
UnmergedFile read_unmerged_file(const std::filesystem::path& path, const MakeStore& make_store);

}  // namespace braggd
