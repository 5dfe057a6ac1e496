#include "gpu/shoeboxes.hpp"

namespace braggd::gpu {
namespace {

/// The leading frames that share one format and fit in a batch. The first frame is always included.
std::span<const Frame> first_batch(std::span<const Frame> frames) {
  const ImageFormat& format = frames.front().format;
  std::size_t count = 1;
  while (count < frames.size() && frames[count].format == format &&
         (count + 1) * format.bytes() <= batch_image_bytes)
    ++count;
  return frames.first(count);
}

}  // namespace

std::vector<ShoeboxSums> GpuShoeboxes::sum(std::span<const Frame> frames, const Snapshot& snapshot,
                                           const ShoeboxPlan& plan, SpotFinder& decoder) {
  stream_.select_gpu();
  sums_.reserve(plan.predictions.size());
  stream_.clear(sums_.data(), plan.predictions.size());
  ShoeboxWork work{.plan = {stream_.upload<PredictedReflection>(plan.predictions, predictions_),
                            stream_.upload<int>(plan.first_neighbour, first_neighbour_),
                            stream_.upload<int>(plan.neighbours, neighbours_)},
                   .predictions = static_cast<int>(plan.predictions.size()),
                   .sums = sums_.data()};
  while (!frames.empty()) {
    const std::span<const Frame> batch = first_batch(frames);
    std::vector<int> numbers(batch.size());
    std::ranges::transform(batch, numbers.begin(), &Frame::number);
    work.frames = stream_.upload<int>(numbers, frames_);
    work.saturation = value_limits(batch.front().format, snapshot.saturation).saturation;
    launch_shoebox_sums(work, decoder.decode_again(batch, snapshot), stream_);
    stream_.wait();  // the next batch will overwrite the pinned memory that is being uploaded
    frames = frames.subspan(batch.size());
  }
  return stream_.download(sums_.data(), plan.predictions.size());
}

std::vector<ShoeboxIntensity> GpuShoeboxes::fit(std::span<const ShoeboxSums> sums,
                                                std::span<const int> regions,
                                                const ProfileCorrections& profiles) {
  stream_.select_gpu();
  fitted_.reserve(sums.size());
  launch_profile_fits({stream_.upload(sums, sums_), sums.size()}, stream_.upload(regions, regions_),
                      stream_.upload<ProfileCorrection>(profiles, profiles_), fitted_.data(), stream_);
  return stream_.download(fitted_.data(), sums.size());
}

}  // namespace braggd::gpu
