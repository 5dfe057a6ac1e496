// A series of CBF files, one frame in each.
#include "codec/decode.hpp"

#include "ingest/files/cbf.hpp"
#include "ingest/files/module_gaps.hpp"
#include "ingest/files/open_series.hpp"
#include "ingest/files/read_file.hpp"
#include "ingest/files/scan_angles.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

CbfImage read_cbf(const std::filesystem::path& path) try {
  return parse_cbf(share(read_file(path)));
} catch (const InputError& error) {
  throw InputError(path.string() + ": " + error.what());
}

/// The mask that one frame implies; null if the frame is corrupt. A PILATUS flags its gaps and bad pixels in
/// every image, and an overload is never written as a flag.
std::shared_ptr<const Bitmap> flagged_pixels(const Frame& frame) try {
  const std::vector<std::uint8_t> bytes = decode(frame);
  const auto* pixels = reinterpret_cast<const std::uint32_t*>(bytes.data());
  Bitmap flagged =
      Bitmap::where(frame.format.size, [&](std::size_t i) { return pixels[i] == frame.format.all_ones(); });
  flagged.add(empty_module_gaps(frame.format.size, pixels));
  return std::make_shared<const Bitmap>(std::move(flagged));
} catch (const CorruptFrame&) {
  return nullptr;
}

class CbfSeries final : public StoredSeries {
 public:
  explicit CbfSeries(std::vector<std::filesystem::path> files) : files_(std::move(files)) {
    // The header comes from the first readable file, so that a bad file costs only its own frame.
    for (std::size_t i = 0; !header_.size; ++i) {
      try {
        take_header(read_cbf(files_[i]), i);
      } catch (const InputError&) {
        if (i + 1 == files_.size()) throw;
      }
    }
    if (!is_one_sweep()) follow_every_angle();
  }

  [[nodiscard]] const SeriesHeader& header() const override { return header_; }

  [[nodiscard]] bool has_frame(std::int64_t number) const override { return !files_.at(number).empty(); }

  [[nodiscard]] std::vector<ImageFile> image_files() const override {
    std::vector<ImageFile> files;
    for (std::int64_t number = 0; number < std::ssize(files_); ++number) {
      if (has_frame(number)) files.push_back({std::filesystem::absolute(files_[number]), number});
    }
    return files;
  }

  [[nodiscard]] Frame frame(std::int64_t number) const override {
    if (!has_frame(number)) throw InputError("there is no file for this angle");
    Frame frame = read_cbf(files_.at(number)).frame;
    frame.number = number;
    return frame;
  }

 private:
  void take_header(const CbfImage& image, std::size_t number) {
    header_ = image.header;
    header_.frames_expected = std::ssize(files_);
    if (!header_.stated.oscillation_rad) header_.stated.oscillation_rad = step_to(number + 1);
    header_.start_angle_rad -= static_cast<double>(number) * header_.stated.oscillation_rad.value_or(0);
    header_.mask = flagged_pixels(image.frame);
  }

  /// A file's starting angle in radians; empty if the file cannot be read.
  [[nodiscard]] std::optional<double> angle_of(std::size_t file) const try {
    return file < files_.size() ? std::optional(read_cbf(files_[file]).header.start_angle_rad) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }

  /// The rotation from the header's angle to that of file `next`, for headers that state no increment.
  [[nodiscard]] double step_to(std::size_t next) const {
    return angle_change_rad(header_.start_angle_rad, angle_of(next).value_or(header_.start_angle_rad));
  }

  /// Whether the last file's angle follows from the first file's, to within half a frame. No other file is
  /// read, since reading them all takes as long as processing them. Equal angles also pass, because some
  /// beamlines write the same angle into every header.
  [[nodiscard]] bool is_one_sweep() const {
    const double step = header_.stated.oscillation_rad.value_or(0);
    const std::optional<double> last =
        step != 0 && files_.size() > 1 ? angle_of(files_.size() - 1) : std::nullopt;
    const double expected = header_.start_angle_rad + step * static_cast<double>(files_.size() - 1);
    return !last || *last == header_.start_angle_rad ||
           std::fabs(angle_change_rad(expected, *last)) < std::fabs(step) / 2;
  }

  void follow_every_angle() {
    const double step = *header_.stated.oscillation_rad;
    std::vector<double> starts;
    for (std::size_t file = 0; file < files_.size(); ++file)
      starts.push_back(angle_of(file).value_or(file == 0 ? header_.start_angle_rad : starts.back() + step));
    if (!leave_room_for_lost_files(starts, step)) take_scan_angles(starts, step, header_);
  }

  /// If the angles show a single sweep from which a few files were lost, inserts an empty path for each lost
  /// frame and returns true. Otherwise changes nothing.
  bool leave_room_for_lost_files(std::span<const double> starts_rad, double step_rad) {
    // Both limits are empirical. If they were looser, separate wedges would pass for one sweep.
    constexpr std::size_t files_per_lost_frame = 4;  // at least
    constexpr double tolerance_frames = 0.1;         // allows for the rounding of angles in headers
    const std::size_t most_frames = files_.size() + files_.size() / files_per_lost_frame;
    std::vector<std::filesystem::path> by_frame{files_.front()};
    for (std::size_t file = 1; file < files_.size(); ++file) {
      const double frames = angle_change_rad(starts_rad[file - 1], starts_rad[file]) / step_rad;
      if (frames < 0.5 || std::fabs(frames - std::round(frames)) > tolerance_frames ||
          frames + static_cast<double>(by_frame.size()) > static_cast<double>(most_frames) + 0.5)
        return false;
      by_frame.resize(by_frame.size() + std::lround(frames));
      by_frame.back() = files_[file];
    }
    if (by_frame.size() == files_.size()) return false;
    files_ = std::move(by_frame);
    header_.frames_expected = std::ssize(files_);
    return true;
  }

  std::vector<std::filesystem::path> files_;  // by frame; empty for a frame that has no file
  SeriesHeader header_;
};

}  // namespace

std::unique_ptr<StoredSeries> open_cbf(const std::vector<std::filesystem::path>& files) {
  return std::make_unique<CbfSeries>(files);
}

}  // namespace braggd
