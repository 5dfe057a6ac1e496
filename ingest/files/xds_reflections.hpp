// Reads XDS's unmerged reflection files: XDS_ASCII.HKL, from CORRECT or XSCALE, and INTEGRATE.HKL.
#pragma once

#include "ingest/files/unmerged_file.hpp"
#include "support/bytes.hpp"

namespace braggd {

/// Whether a file begins as those do.
bool is_xds_reflection_file(ByteSpan file);

/// Misfits, which have a negative sigma, are left out. Throws InputError.
UnmergedFile parse_xds_reflections(ByteSpan file, const MakeStore& make_store);

}  // namespace braggd
