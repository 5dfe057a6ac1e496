#include "ingest/files/crystfel_crystals.hpp"

#include <zlib.h>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>
#include <optional>
#include <sstream>
#include <string_view>
#include <utility>

#include "ingest/files/unmerged_file.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

class GzipLines {
 public:
  explicit GzipLines(const std::filesystem::path& path)
      : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {}

  /// A line that is longer than any in a stream comes in pieces.
  bool read(std::string& line) {
    std::array<char, 4096> buffer{};
    if (!file_ || gzgets(file_.get(), buffer.data(), buffer.size()) == nullptr) return false;
    line = buffer.data();
    return true;
  }

  void require_whole() const {
    int error = Z_ERRNO;
    if (file_) gzerror(file_.get(), &error);
    if (error != Z_OK) throw InputError(path_.string() + ": the file cannot be read to its end");
  }

 private:
  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
};

/// Takes a stream's lines one by one.
class StreamCrystals {
 public:
  explicit StreamCrystals(const CrystalSink& sink) : sink_(sink) {}

  void take(const std::string& line) {
    if (line.starts_with("--- Begin crystal") || line.starts_with("----- Begin chunk")) {
      skipped_ += crystal_ ? 1 : 0;
      crystal_.reset();
      in_table_ = is_damaged_ = false;
      if (line.starts_with("--- ")) crystal_.emplace();
      if (!crystal_) std::tie(frame_, energy_ev_) = std::pair(chunks_++, 0);
    } else if (!crystal_) {
      take_chunk_line(line);
    } else if (line.starts_with("--- End crystal")) {
      finish_crystal();
    } else if (line.starts_with("   h    k    l") || line.starts_with("End of reflections")) {
      in_table_ = line.front() == ' ';
    } else if (in_table_) {
      take_reflection(line);
    } else {
      take_crystal_line(line);
    }
  }

  [[nodiscard]] std::int64_t skipped() const { return skipped_ + (crystal_ ? 1 : 0); }

 private:
  static constexpr float angstroms_per_nm = 10;

  /// The words after a line's key. Reading them fails if the line has another key.
  static std::istringstream after_key(const std::string& line, std::string_view key) {
    return std::istringstream(line.starts_with(key) ? line.substr(key.size()) : "");
  }

  void take_chunk_line(const std::string& line) {
    if (line.starts_with(' ')) return;  // one of the many peaks
    if (float energy_ev = 0; after_key(line, "photon_energy_eV =") >> energy_ev) energy_ev_ = energy_ev;
    if (std::int64_t serial = 0; after_key(line, "Image serial number:") >> serial && serial > 0)
      frame_ = serial - 1;
  }

  void take_crystal_line(const std::string& line) {
    Mat3& a_matrix = crystal_->a_matrix;
    for (const auto& [key, axis] :
         {std::pair("astar =", &a_matrix.a), {"bstar =", &a_matrix.b}, {"cstar =", &a_matrix.c}}) {
      if (Vec3 per_nm; after_key(line, key) >> per_nm.x >> per_nm.y >> per_nm.z)
        *axis = per_nm / angstroms_per_nm;
    }
    // CrystFEL's lattice points are spheres, whose radius is about two sigmas.
    if (float radius = 0; after_key(line, "profile_radius =") >> radius)
      crystal_->spread.size_variance = square(radius / angstroms_per_nm / 2);
  }

  void take_reflection(const std::string& line) {
    std::array<float, 5> values{};  // h, k, l, the intensity and its sigma
    const char* next = line.data();
    for (float& value : values) {
      while (*next == ' ') ++next;
      const std::from_chars_result read = std::from_chars(next, line.data() + line.size(), value);
      is_damaged_ |= read.ec != std::errc() || !std::isfinite(value);
      next = read.ptr;
    }
    const auto [h, k, l, intensity, sigma] = values;
    is_damaged_ |= !(norm({h, k, l}) < implausible_index);
    if (!is_damaged_ && sigma > 0 && norm({h, k, l}) > 0)
      crystal_->reflections.push_back(
          {.index = {static_cast<int>(h), static_cast<int>(k), static_cast<int>(l)},
           .fitted = intensity,
           .fitted_sigma = sigma});
  }

  void finish_crystal() {
    constexpr float least_ev = 600, most_ev = 1e6F;  // wider than any beamline's range
    // A stream has no mosaicity. Post-refinement starts from this one, and from half of the stated variance.
    constexpr float usual_mosaicity_rad = radians(0.03);
    ListedCrystal crystal = *std::exchange(crystal_, std::nullopt);
    if (is_damaged_ || !is_plausible_a_matrix(crystal.a_matrix) ||
        !(energy_ev_ > least_ev && energy_ev_ < most_ev) ||
        !(crystal.spread.size_variance > 0 && crystal.spread.size_variance < 1)) {
      ++skipped_;
      return;
    }
    crystal.frame = frame_;
    crystal.wavelength = static_cast<float>(electronvolt_angstroms / energy_ev_);
    crystal.spread.size_variance /= 2;
    crystal.spread.mosaic_variance = square(usual_mosaicity_rad);
    sink_(std::move(crystal));
  }

  const CrystalSink& sink_;
  std::optional<ListedCrystal> crystal_;
  bool in_table_{}, is_damaged_{};
  float energy_ev_{};
  std::int64_t frame_{}, chunks_{}, skipped_{};
};

}  // namespace

bool is_crystfel_stream(const std::filesystem::path& path) {
  std::string line;
  return GzipLines(path).read(line) && line.starts_with("CrystFEL stream format");
}

std::int64_t parse_crystfel_crystals(const std::function<bool(std::string& line)>& read_line,
                                     const CrystalSink& sink) {
  StreamCrystals crystals(sink);
  for (std::string line; read_line(line);) crystals.take(line);
  return crystals.skipped();
}

std::int64_t read_crystfel_crystals(const std::filesystem::path& path, const CrystalSink& sink) {
  GzipLines lines(path);
  const std::int64_t skipped =
      parse_crystfel_crystals([&](std::string& line) { return lines.read(line); }, sink);
  lines.require_whole();
  return skipped;
}

}  // namespace braggd
