#include "daemon/reduction/writable_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <cstdlib>

namespace braggd {

std::uintmax_t require_writable(const std::filesystem::path& folder, const char* setting) {
  std::filesystem::path nearest = std::filesystem::absolute(folder);
  for (std::error_code unknown; !std::filesystem::exists(nearest, unknown);) nearest = nearest.parent_path();
  std::string name = nearest / ".braggd-check-XXXXXX";
  const int file = mkstemp(name.data());
  const bool written = file >= 0 && write(file, "x", 1) == 1;
  const std::error_code why(errno, std::generic_category());
  if (file >= 0) {
    close(file);
    unlink(name.c_str());
  }
  if (!written) {
    throw std::runtime_error(
        fmt::format("cannot write in {}: {}; let this user write there, or choose another with {}",
                    nearest.string(), why.message(), setting));
  }
  return std::filesystem::space(nearest).available;
}

}  // namespace braggd
