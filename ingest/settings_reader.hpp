// One reader for a series' settings, whether they come as options, in a configuration file or as user data.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/experiment/detector_message.hpp"
#include "support/json.hpp"

namespace braggd {

/// Numbers may be given as JSON or as text, such as "1028.5, 1100". Throws InputError.
void apply_setting(Settings& settings, std::string_view key, const Json& value);

/// Applies every key of a map. A setting that cannot be used is left out, with a message that says why.
UserSettings read_settings(const Json& map);

/// Copies Odin's `acqID` into the header, if the map has one.
void read_acquisition_id(const Json& map, SeriesHeader& header);

/// Looks for the key `braggd` at any depth of a map or of JSON text, and reads its settings into
/// `header.user`. Settings that cannot be used are listed in `header.bad_settings`.
void read_user_data(const Json& user_data, SeriesHeader& header);

}  // namespace braggd
