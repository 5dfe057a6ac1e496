#include "ingest/files/screening_shots.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "ingest/files/open_series.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// The first frames of each of several series, as one series of wedges.
class JoinedWedges final : public StoredSeries {
 public:
  JoinedWedges(std::vector<std::unique_ptr<StoredSeries>> parts, double step_rad)
      : parts_(std::move(parts)), header_(parts_.front()->header()) {
    constexpr double widest_rad = radians(10);  // of one wedge; more would only take longer
    constexpr std::int64_t most_frames = 100;   // the sweep tracker indexes no more together
    std::int64_t frames = std::max<std::int64_t>(most_frames / std::ssize(parts_), 1);
    if (step_rad != 0)
      frames = std::min<std::int64_t>(frames, std::llround(std::ceil(widest_rad / std::fabs(step_rad))));
    for (const std::unique_ptr<StoredSeries>& part : parts_) {
      frames = std::min(frames, part->frames_recorded());
      wedges_.starts_rad.push_back(part->header().start_angle_rad);
    }
    if (frames == 0) throw InputError("one of the files has no frames");
    wedges_.frames = static_cast<int>(frames);
    header_.stated.wedges = wedges_;
    header_.frames_expected = frames * std::ssize(parts_);
  }

  [[nodiscard]] const SeriesHeader& header() const override { return header_; }
  [[nodiscard]] std::vector<ImageFile> image_files() const override {
    return parts_.size() == 1 ? parts_.front()->image_files() : std::vector<ImageFile>{};
  }
  [[nodiscard]] bool has_frame(std::int64_t number) const override {
    return parts_[number / wedges_.frames]->has_frame(number % wedges_.frames);
  }
  [[nodiscard]] Frame frame(std::int64_t number) const override {
    Frame frame = parts_[number / wedges_.frames]->frame(number % wedges_.frames);
    frame.number = number;
    return frame;
  }

 private:
  std::vector<std::unique_ptr<StoredSeries>> parts_;
  SeriesHeader header_;
  Wedges wedges_;
};

/// Whether two wedges differ in nothing but their starting angles.
bool are_shot_alike(const SeriesHeader& first, const SeriesHeader& second) {
  constexpr double alike_within = 1e-3;  // relative; motors repeat better than this
  const auto figures = [](const Settings& stated) {
    return std::array<double, 3>{
        stated.oscillation_rad.value_or(0), stated.wavelength.value_or(0),
        stated.detector_pose ? norm(stated.detector_pose->origin_mm) : stated.distance_mm.value_or(0)};
  };
  return first.size == second.size && !second.stated.wedges &&
         std::ranges::equal(figures(first.stated), figures(second.stated), [](double a, double b) {
           return std::fabs(a - b) <= alike_within * std::fabs(a);
         });
}

}  // namespace

std::unique_ptr<StoredSeries> open_screening_shots(const std::vector<std::filesystem::path>& files,
                                                   const Settings& settings) {
  std::vector<std::unique_ptr<StoredSeries>> parts;
  if (files.size() > 1 && std::ranges::all_of(files, describes_an_instrument)) {
    for (const std::filesystem::path& master : files) {
      parts.push_back(open_nxmx(master));
      if (!are_shot_alike(parts.front()->header(), parts.back()->header()))
        throw InputError(master.string() +
                         ": each master must be one wedge, with the detector, distance, wavelength and "
                         "oscillation of the first");
    }
  } else {
    parts.push_back(open_series(files, settings.layout.get()));
  }
  const Settings stated = overlay(parts.front()->header().stated, settings);
  if (stated.wedges && parts.size() == 1) return std::move(parts.front());
  return std::make_unique<JoinedWedges>(std::move(parts), stated.oscillation_rad.value_or(0));
}

}  // namespace braggd
