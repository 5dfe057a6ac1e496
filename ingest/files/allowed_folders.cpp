#include "ingest/files/allowed_folders.hpp"

#include <algorithm>

#include "support/errors.hpp"

namespace braggd {

std::filesystem::path AllowedFolders::file(const std::string& name) const {
  namespace fs = std::filesystem;
  if (folders_.empty())
    throw InputError(name + ": a series may name no file, since the daemon has no --allow-folder");
  const auto real_path = [](const fs::path& path) {
    std::error_code unreachable;
    return fs::canonical(path, unreachable);  // empty on failure
  };
  for (const fs::path& start : folders_) {
    fs::path file = real_path(start / name);
    const auto holds_file = [&](const fs::path& folder) {
      const fs::path root = real_path(folder);
      return !root.empty() && std::ranges::mismatch(root, file).in1 == root.end();
    };
    std::error_code unreachable;
    if (name.find('\0') == std::string::npos && std::ranges::any_of(folders_, holds_file) &&
        fs::is_regular_file(file, unreachable))
      return file;
  }
  throw InputError(name + ": there is no such file inside an --allow-folder");
}

}  // namespace braggd
