// Reads the file that `--config` names.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace braggd {

/// A TOML file's values as the options that they stand for: `queue_mb = 512` gives "--queue-mb" and {"512"}.
/// Throws InputError.
std::map<std::string, std::vector<std::string>> read_config_file(const std::filesystem::path& path);

}  // namespace braggd
