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

ShoeboxWork GpuShoeboxes::start(const ShoeboxPlan& plan) {
  stream_.select_gpu();
  sums_.reserve(plan.predictions.size());
  overlaps_.reserve(plan.first_overlap.back());
  stream_.clear(sums_.data(), plan.predictions.size());
  stream_.clear(overlaps_.data(), plan.first_overlap.back());
  return {.plan = {stream_.upload<PredictedReflection>(plan.predictions, predictions_),
                   stream_.upload<int>(plan.first_neighbour, first_neighbour_),
                   stream_.upload<int>(plan.neighbours, neighbours_),
                   stream_.upload<int>(plan.first_overlap, first_overlap_), plan.radii, sums_.data(),
                   overlaps_.data()},
          .predictions = static_cast<int>(plan.predictions.size())};
}

void GpuShoeboxes::set_frames(ShoeboxWork& work, std::span<const int> numbers) {
  slices_.reserve(numbers.size() * work.predictions);
  work.frames = stream_.upload(numbers, frames_);
  work.slices = slices_.data();
}

PlanSums GpuShoeboxes::finish(const ShoeboxPlan& plan) const {
  return {stream_.download(sums_.data(), plan.predictions.size()),
          stream_.download(overlaps_.data(), plan.first_overlap.back())};
}

PlanSums GpuShoeboxes::sum(std::span<const Frame> frames, const Snapshot& snapshot, const ShoeboxPlan& plan,
                           SpotFinder& decoder) {
  ShoeboxWork work = start(plan);
  while (!frames.empty()) {
    const std::span<const Frame> batch = first_batch(frames);
    std::vector<int> numbers(batch.size());
    std::ranges::transform(batch, numbers.begin(), &Frame::number);
    set_frames(work, numbers);
    launch_shoebox_sums(work, decoder.decode_again(batch, snapshot),
                        value_limits(batch.front().format, snapshot.saturation).saturation, stream_);
    stream_.wait();  // the next batch will overwrite the pinned memory that is being uploaded
    frames = frames.subspan(batch.size());
  }
  return finish(plan);
}

PlanSums GpuShoeboxes::sum_still(const ImageView& image, const ShoeboxPlan& plan) {
  const std::array numbers{0};
  ShoeboxWork work = start(plan);
  set_frames(work, numbers);
  launch_still_shoebox_sums(work, image, stream_);
  return finish(plan);
}

}  // namespace braggd::gpu
