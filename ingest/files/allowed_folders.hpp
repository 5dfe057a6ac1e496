// Anyone who can arm the detector or reach the API can give a series its settings. The files that those may
// name are therefore confined to folders that the daemon's own options allow.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace braggd {

class AllowedFolders {
 public:
  explicit AllowedFolders(std::vector<std::filesystem::path> folders) : folders_(std::move(folders)) {}

  /// The real path of a regular file that lies inside one of the folders once every link is followed. A
  /// relative name is looked for in each folder in turn. Throws InputError, whose text does not reveal
  /// whether a file outside the folders exists.
  [[nodiscard]] std::filesystem::path file(const std::string& name) const;

 private:
  std::vector<std::filesystem::path> folders_;
};

}  // namespace braggd
