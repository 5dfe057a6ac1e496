// What a back end offers the pipeline.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/backend/gpu_health.hpp"
#include "model/backend/lattice_search.hpp"
#include "model/backend/scale_fitter.hpp"
#include "model/experiment/frame.hpp"
#include "model/results/reflection.hpp"
#include "model/results/shoebox.hpp"
#include "model/results/snapshot.hpp"
#include "model/results/spot.hpp"
#include "model/results/stage_times.hpp"
#include "support/cores.hpp"

namespace braggd {

/// A lane is one of a worker's threads, with the buffers for one batch of frames. On a GPU, each lane has its
/// own CUDA stream and pinned memory, so that one lane's upload overlaps the other lanes' kernels.
class Lane : public Interface {
 public:
  /// Decodes frames of one format and finds their spots, sorted by position, and their radial sums. The
  /// decoded images stay in the lane until the next call. The arguments must stay alive for as long as those
  /// images are used.
  virtual std::vector<FoundSpots> find_spots(std::span<const Frame> batch, const Snapshot& snapshot,
                                             StageTimes& times) = 0;

  virtual LatticeSearch& lattice_search() = 0;

  /// Predicts and integrates the reflections on image number `image` of the batch, sorted by index.
  virtual std::vector<Reflection> integrate(int image, const IntegrationPlan& plan) = 0;

  /// Decodes the frames again, and returns the shoebox sums of each of the plan's predicted reflections. The
  /// frames are added in order. This may overwrite the images that `find_spots` left in the lane.
  virtual PlanSums sum_shoeboxes(std::span<const Frame> frames, const Snapshot& snapshot,
                                 const ShoeboxPlan& plan) = 0;

  /// The same for a still that is in the batch. The plan's reflections must lie on frame 0.
  virtual PlanSums sum_still_shoeboxes(int image, const ShoeboxPlan& plan) = 0;

  /// The image's background in bins, as crystal/spots/background_bins.hpp lays them out.
  virtual std::vector<std::uint32_t> background_bins(int image) = 0;

  /// A copy of a decoded image. The live path asks for it only to measure the read noise of a series.
  virtual std::vector<std::uint8_t> pixels(int image) = 0;
};

/// A worker analyses frames on one device, which is a GPU or a share of the CPU. Its lanes run in parallel.
struct Worker {
  std::string name;
  std::vector<std::unique_ptr<Lane>> lanes;
  int batch_frames = 1;  // the most frames that a lane takes at once
  std::function<std::unique_ptr<ScaleFitter>()> make_scale_fitter;
  std::shared_ptr<GpuHealth> health;  // null for the CPU
  Cores cores;                        // to which its lanes keep; empty if they may run anywhere

  [[nodiscard]] bool is_retired() const { return health && health->is_retired(); }
};

/// The limit on a batch's decoded images, unless the batch is a single frame. It is the size of one 16M image
/// with 32-bit pixels.
constexpr std::size_t batch_image_bytes = std::size_t{72} << 20;

}  // namespace braggd
