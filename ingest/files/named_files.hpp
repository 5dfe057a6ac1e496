// Reads the files that a series' own settings name, before the series starts.
#pragma once

#include "ingest/files/allowed_folders.hpp"
#include "model/experiment/detector_message.hpp"

namespace braggd {

/// Reads the geometry and the split. A file that may not or cannot be read is left out, with a message.
void read_named_files(UserSettings& user, const AllowedFolders& allowed);

/// The same for the user data of a start message.
void read_named_files(SeriesHeader& header, const AllowedFolders& allowed);

}  // namespace braggd
