#include "codec/decode.hpp"

#include <numbers>
#include "ingest/files/cbf.hpp"
#include "ingest/files/module_gaps.hpp"
#include "ingest/files/open_series.hpp"
#include "ingest/files/read_file.hpp"
#include "model/errors.hpp"

namespace braggd {
namespace {

CbfImage read_cbf(const std::filesystem::path& path) try {
  return parse_cbf(share(read_file(path)));
} catch (const InputError& error) {
  throw InputError(path.string() + ": " + error.what());
}

/// A PILATUS marks its gaps and bad pixels in every image, and saturates below its flags.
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
    // The header is that of the first file that can be read, so that a bad one costs only its frame.
    for (std::size_t i = 0; !header_.size; ++i) {
      try {
        take_header(read_cbf(files_[i]), i);
      } catch (const InputError&) {
        if (i + 1 == files_.size()) throw;
      }
    }
  }

  [[nodiscard]] const SeriesHeader& header() const override { return header_; }

  [[nodiscard]] Frame frame(std::int64_t number) const override {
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

  /// For a header that states an angle, but no increment.
  [[nodiscard]] double step_to(std::size_t next) const try {
    if (next == files_.size()) return 0;
    return std::remainder(read_cbf(files_[next]).header.start_angle_rad - header_.start_angle_rad,
                          2 * std::numbers::pi);
  } catch (const InputError&) {
    return 0;
  }

  std::vector<std::filesystem::path> files_;
  SeriesHeader header_;
};

}  // namespace

std::unique_ptr<StoredSeries> open_cbf(const std::vector<std::filesystem::path>& files) {
  return std::make_unique<CbfSeries>(files);
}

}  // namespace braggd
