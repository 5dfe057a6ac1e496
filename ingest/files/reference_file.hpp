// Reads a reference: a model (PDB, mmCIF), or merged data or free flags (MTZ, mmCIF). The content decides
// which, and the file may be compressed.
#pragma once

#include <filesystem>

#include "model/experiment/reference.hpp"
#include "support/bytes.hpp"

namespace braggd {

/// Both throw InputError. The second one's text begins with the file's name.
Reference parse_reference(ByteSpan bytes);
Reference read_reference(const std::filesystem::path& path);

}  // namespace braggd
