#include "cpu/worker.hpp"

#include <bit>

#include "codec/decode.hpp"
#include "cpu/background.hpp"
#include "cpu/components.hpp"
#include "cpu/lattice_search.hpp"
#include "cpu/threshold.hpp"
#include "crystal/integration/box_sum.hpp"
#include "crystal/integration/prediction.hpp"
#include "crystal/spots/saturation.hpp"
#include "support/errors.hpp"

#include "cpu/image_memory.hpp"
#include "cpu/radial_sums.hpp"
#include "crystal/integration/profile_fit.hpp"
#include "crystal/integration/shoebox_sums.hpp"
#include "crystal/spots/raw_image_view.hpp"

namespace braggd::cpu {
namespace {

/// A decoded frame and its bitmaps from spot finding, which are kept for integration.
struct Image {
  ImageFormat format;
  std::vector<std::uint8_t> pixels;
  Bitmap strong, invalid, in_spot;
  PixelResponse response;

  void reshape(const ImageFormat& wanted) {
    if (wanted == format) return;
    make_room(pixels, wanted.bytes());
    strong = invalid = in_spot = Bitmap::cleared(wanted.size);
    format = wanted;
  }

  [[nodiscard]] ImageView view() const {
    return {pixels.data(), format, invalid.view(), in_spot.view(), response};
  }
};

FoundSpots find_spots_in(Image& image, const Snapshot& snapshot) {
  const PixelMask& mask = *snapshot.mask;
  const SpotThresholds thresholds = snapshot.thresholds_for(image.format);
  image.response = thresholds.response;
  FoundSpots found;
  found.totals =
      threshold(image.pixels.data(), image.format, mask.masked,
                value_limits(image.format, snapshot.saturation), thresholds, image.strong, image.invalid);

  const ThresholdedImage thresholded{image.strong.view(), image.invalid.view(), mask.masked.view(),
                                     mask.working.view(), image.format.flags_overflow()};

  bool has_new_working_pixels = false;
  for (int word = 0; word < word_count(image.format.size); ++word) {
    const std::uint32_t in_spot = image.in_spot.words[word] = spot_pixels(thresholded, word);
    if (in_spot != 0) found.totals.saturated_pixels += std::popcount(in_spot & image.invalid.words[word]);
    has_new_working_pixels |= shows_new_pixels(thresholded, word);
  }
  if (has_new_working_pixels) found.invalid = image.invalid;

  std::vector<Spot> measured;
  for (const Component& component : connected_components(image.in_spot)) {
    if (is_worth_measuring(image.view(), component, thresholds))
      measured.push_back(measure_on_panel<Solo>(image.view(), snapshot.panels(), component, thresholds));
  }
  sort_into_spots_and_specks(measured, thresholds, found);
  return found;
}

BRAGGD_VECTORISED Reflection integrate_one(ImageView image, const IntegrationPlan& plan,
                                           const Reflection& predicted) {
  return box_sum<Solo>(image, plan, predicted);
}

PlanSums empty_sums(const ShoeboxPlan& plan) {
  return {std::vector<ShoeboxSums>(plan.predictions.size()),
          std::vector<OverlapSums>(plan.first_overlap.back())};
}

template <class View>
BRAGGD_VECTORISED void add_image(const View& image, int frame, const ShoeboxPlan& plan, PlanSums& sums) {
  const ShoeboxPlanView view{plan.predictions.data(),
                             plan.first_neighbour.data(),
                             plan.neighbours.data(),
                             plan.first_overlap.data(),
                             plan.radii,
                             sums.shoeboxes.data(),
                             sums.overlaps.data()};
  std::vector<ShoeboxSlice> slices(plan.predictions.size());
  for (std::size_t i = 0; i < slices.size(); ++i)
    slices[i] = slice_of(plan.predictions[i], frame, plan.radii);
  for (int prediction = 0; prediction < std::ssize(slices); ++prediction) {
    if (prediction + 1 < std::ssize(slices) && slices[prediction + 1].role != SliceRole::none)
      prefetch_box(image.pixels, image.format, slices[prediction + 1].box(plan.radii.ring_outer));
    add_slice<Solo>(image, view, slices.data(), prediction);
  }
}

class CpuLane final : public Lane {
 public:
  std::vector<FoundSpots> find_spots(std::span<const Frame> batch, const Snapshot& snapshot,
                                     StageTimes& times) override {
    images_.resize(std::max(images_.size(), batch.size()));
    std::vector<FoundSpots> found(batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      Stopwatch stopwatch;
      images_[i].reshape(batch[i].format);
      try {
        decode(batch[i], images_[i].pixels.data());
      } catch (const CorruptFrame& error) {
        found[i].fault = error.what();
        continue;
      }
      times[Stage::decode] += stopwatch.lap();
      found[i] = find_spots_in(images_[i], snapshot);
      if (snapshot.wants_profiles())
        found[i].radial_sums =
            sum_radially(images_[i].view(), snapshot.geometry_for(batch[i]), snapshot.radial_shells);
      times[Stage::spots] += stopwatch.lap();
    }
    return found;
  }

  LatticeSearch& lattice_search() override { return *search_; }

  std::vector<Reflection> integrate(int image, const IntegrationPlan& plan) override {
    const ImageView view = images_.at(image).view();
    const PredictionRange range = prediction_range(plan);
    std::vector<Reflection> reflections;
    for (int row = 0; row < range.rows(); ++row)
      predict_row(plan, range, row, [&](const Reflection& predicted) { reflections.push_back(predicted); });
    for (std::size_t i = 0; i < reflections.size(); ++i) {
      if (i + 1 < reflections.size()) {
        const PixelPosition next = reflections[i + 1].centre;
        prefetch_box(
            view.pixels, view.format,
            ellipse_box(shape_at(plan.shape, place_of(plan.geometry, next)), next, still_radii().ring_outer));
      }
      reflections[i] = integrate_one(view, plan, reflections[i]);
    }
    return sorted_by_index(reflections);
  }

  PlanSums sum_shoeboxes(std::span<const Frame> frames, const Snapshot& snapshot,
                         const ShoeboxPlan& plan) override {
    PlanSums sums = empty_sums(plan);
    for (const Frame& frame : frames) {
      make_room(shoebox_pixels_, frame.format.bytes());
      decode(frame, shoebox_pixels_.data());
      const RawImageView image{.pixels = shoebox_pixels_.data(),
                               .format = frame.format,
                               .masked = snapshot.mask->masked.view(),
                               .working = snapshot.mask->working.view(),
                               .saturation = value_limits(frame.format, snapshot.saturation).saturation,
                               .response = snapshot.thresholds_for(frame.format).response};
      add_image(image, static_cast<int>(frame.number), plan, sums);
    }
    return sums;
  }

  PlanSums sum_still_shoeboxes(int image, const ShoeboxPlan& plan) override {
    PlanSums sums = empty_sums(plan);
    add_image(images_.at(image).view(), /*frame=*/0, plan, sums);
    return sums;
  }

  std::vector<Sample> background_bins(int image) override { return bin_background(images_.at(image).view()); }

  std::vector<std::uint8_t> pixels(int image) override { return images_.at(image).pixels; }

 private:
  std::vector<Image> images_;
  std::vector<std::uint8_t> shoebox_pixels_;  // separate, so that `images_` survives `sum_shoeboxes`
  std::unique_ptr<LatticeSearch> search_ = make_lattice_search();
};

}  // namespace

std::unique_ptr<Lane> make_lane() { return std::make_unique<CpuLane>(); }

Worker make_worker(int lanes) {
  Worker worker{.name = "cpu", .make_scale_fitter = make_scale_fitter};
  for (int i = 0; i < lanes; ++i) worker.lanes.push_back(make_lane());
  return worker;
}

}  // namespace braggd::cpu
