#include "gpu/spot_finder.hpp"

namespace braggd::gpu {

std::vector<FoundSpots> SpotFinder::find(std::span<const Frame> frames, const Snapshot& snapshot,
                                         StageTimes& times) {
  Stopwatch stopwatch;
  const std::vector<std::string> faults = slot_.fill(frames);
  if (snapshot.keep == Keep::rotation_frames) slot_.keep();
  times[Stage::copy] += stopwatch.lap();

  lay_out(frames.front().format, static_cast<int>(frames.size()), snapshot);
  do {
    run_kernels(frames, faults, snapshot, times);
  } while (grow_lists_if_full());

  stopwatch.lap();
  std::vector<FoundSpots> found;
  found.reserve(frames.size());
  for (int image = 0; image < batch_.images; ++image) {
    found.push_back(faults[image].empty() ? collect(image) : FoundSpots{.fault = faults[image]});
  }
  times[Stage::spots] += stopwatch.lap();
  return found;
}

const Batch& SpotFinder::decode_again(std::span<const Frame> frames, const Snapshot& snapshot) {
  slot_.fill(frames);
  lay_out(frames.front().format, static_cast<int>(frames.size()), snapshot);
  slot_.upload(batch_, stream_);
  slot_.decode(batch_, stream_);
  return batch_;
}

/// Sizes the buffers for a batch and points `batch_` at them. Uploads the mask if it has changed, and with it
/// the panels.
void SpotFinder::lay_out(const ImageFormat& format, int images, const Snapshot& snapshot) {
  constexpr std::size_t alignment = 256;  // bytes; each image is aligned as cudaMalloc would align it
  const std::size_t stride = divide_up(format.bytes(), alignment) * alignment;
  const std::size_t words = static_cast<std::size_t>(images) * word_count(format.size);
  pixels_.reserve(images * stride);
  bitmaps_.reserve(3 * words);  // strong, invalid and in_spot
  first_node_.reserve(words);
  counters_.reserve(images);
  host_counters_.reserve(images);
  if (const std::shared_ptr<const PixelMask>& mask = snapshot.mask; mask != mask_) {
    stream_.upload<std::uint32_t>(mask->masked.words, masked_);
    stream_.upload<std::uint32_t>(mask->working.words, working_);
    if (!snapshot.panels().empty()) stream_.upload(snapshot.panels(), panels_);
    mask_ = mask;
  }
  batch_ = {.format = format,
            .images = images,
            .image_stride = stride,
            .pixels = pixels_.data(),
            .strong = bitmaps_.data(),
            .invalid = bitmaps_.data() + words,
            .in_spot = bitmaps_.data() + 2 * words,
            .counters = counters_.data(),
            .masked = masked_.data(),
            .working = working_.data(),
            .thresholds = snapshot.thresholds_for(format),
            .panels = {panels_.data(), snapshot.panels().size()}};
}

SpotLists SpotFinder::lists() const {
  return {first_node_.data(), nodes_.data(), static_cast<int>(nodes_.size() / batch_.images), spots_.data(),
          static_cast<int>(spots_.size() / batch_.images)};
}

void SpotFinder::run_kernels(std::span<const Frame> frames, std::span<const std::string> faults,
                             const Snapshot& snapshot, StageTimes& times) {
  std::ranges::transform(faults, host_counters_.data(), [](const std::string& fault) {
    return ImageCounters{.corrupt = fault.empty() ? 0 : 1};
  });
  started_.record(stream_);
  stream_.copy(host_counters_.data(), batch_.images, counters_.data());
  slot_.upload(batch_, stream_);
  uploaded_.record(stream_);
  slot_.decode(batch_, stream_);
  decoded_.record(stream_);
  launch_threshold(batch_, value_limits(batch_.format, snapshot.saturation), stream_);
  launch_label(batch_, lists(), stream_);
  launch_centroids(batch_, lists(), stream_);
  radial_sums_.queue(batch_, frames, snapshot);
  stream_.copy(counters_.data(), batch_.images, host_counters_.data());
  finished_.record(stream_);
  stream_.wait();
  times[Stage::upload] += uploaded_.seconds_since(started_);
  times[Stage::decode] += decoded_.seconds_since(uploaded_);
  times[Stage::spots] += finished_.seconds_since(decoded_);
}

/// Returns true if a list overflowed and was enlarged. The batch must then be run again.
bool SpotFinder::grow_lists_if_full() {
  const SpotLists before = lists();
  for (const ImageCounters& counters : std::span(host_counters_.data(), batch_.images)) {
    nodes_.reserve(static_cast<std::size_t>(counters.nodes) * batch_.images);
    spots_.reserve(static_cast<std::size_t>(counters.spots) * batch_.images);
  }
  return lists().node_capacity != before.node_capacity || lists().spot_capacity != before.spot_capacity;
}

FoundSpots SpotFinder::collect(int image) const {
  const ImageCounters& counters = host_counters_.data()[image];
  if (counters.corrupt != 0) return {.fault = damaged_block_fault};
  const Spot* spots = spots_.data() + static_cast<std::size_t>(image) * lists().spot_capacity;
  FoundSpots found{
      .totals = counters.totals, .radial_sums = radial_sums_.of(image), .device_copy = slot_.copy_of(image)};
  sort_into_spots_and_specks({spots, spots + counters.spots}, batch_.thresholds, found);
  if (counters.has_new_working_pixels != 0) {
    Bitmap invalid = Bitmap::cleared(batch_.format.size);
    stream_.copy(batch_.view(image).invalid.words, invalid.words.size(), invalid.words.data());
    stream_.wait();
    found.invalid = std::move(invalid);
  }
  return found;
}

}  // namespace braggd::gpu
