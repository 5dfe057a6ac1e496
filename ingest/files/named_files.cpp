#include "ingest/files/named_files.hpp"

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "ingest/files/geometry_file.hpp"
#include "ingest/files/split_file.hpp"

namespace braggd {

void read_named_files(UserSettings& user, const AllowedFolders& allowed) {
  Settings& settings = user.settings;
  const auto read = [&](const char* key, std::optional<std::string>& file, auto take) {
    try {
      if (file) take(allowed.file(*std::exchange(file, std::nullopt)));
    } catch (const InputError& error) {
      user.left_out.push_back(key + std::string(": ") + error.what());
    }
  };
  read("geometry", settings.geometry_file, [&](const std::filesystem::path& path) {
    const auto mask_file = [&](const std::string& name) { return allowed.file(name); };
    settings.layout = std::make_shared<const DetectorLayout>(read_geometry_file(path, mask_file));
  });
  read("split", settings.split_file, [&](const std::filesystem::path& path) {
    settings.split = std::make_shared<const Split>(read_split_file(path));
  });
}

void read_named_files(SeriesHeader& header, const AllowedFolders& allowed) {
  UserSettings user{std::exchange(header.user, {})};
  read_named_files(user, allowed);
  header.take(user);
}

}  // namespace braggd
