// The kernels' launchers. Each only queues work on its stream; pointers are to GPU or pinned memory.
#pragma once

#include "codec/chunk.hpp"
#include "crystal/integration/prediction.hpp"
#include "crystal/integration/shoebox_sums.hpp"
#include "crystal/scaling/scale_terms.hpp"
#include "crystal/spots/centroid.hpp"
#include "crystal/spots/threshold.hpp"
#include "gpu/kernels/batch.hpp"
#include "gpu/runtime/resources.hpp"
#include "model/backend/lattice_search.hpp"
#include "model/backend/renderer.hpp"
#include "simulate/paint.hpp"

namespace braggd::gpu {

struct DecodeTask {
  ChunkBlock block;  // its source is an offset into `DecodeWork::compressed`
  int image{};
};

/// A block is unpacked in shared memory, which sets this limit.
constexpr std::uint32_t largest_gpu_block_bytes = 48 * 1024;

struct DecodeWork {
  const std::uint8_t* compressed{};  // read in whole words of 16 bytes
  const DecodeTask* tasks{};
  int task_count{};
  int largest_block_bytes{};
};

/// Reads the compressed bytes once, and writes the images once.
void launch_decode(const DecodeWork& work, const Batch& batch, const Stream& stream);

/// Reads the images 1.2 to 1.4 times, and writes two bits a pixel.
void launch_threshold(const Batch& batch, ValueLimits limits, const Stream& stream);

/// One spot pixel in the union-find forest. Only a root's `component` means anything.
struct Node {
  int parent{};
  int x{}, y{};
  Component component;
};

/// Room for each image's lists.
struct SpotLists {
  int* first_node{};  // for each bitmap word, the node of its first spot pixel
  Node* nodes{};
  int node_room{};
  Spot* spots{};
  int spot_room{};
};

/// Reads four bits a pixel; the rest of the work goes with the number of spot pixels.
void launch_label(const Batch& batch, const SpotLists& lists, const Stream& stream);
void launch_centroids(const Batch& batch, const SpotLists& lists, const Stream& stream);

/// Longer histograms go through GPU memory and cuFFT.
constexpr int most_fused_bins = 4096;

struct FusedSearch {
  const Vec3* directions{};
  const float *x{}, *y{}, *z{};  // of the scattering vectors
  int vectors{};
  HistogramLayout layout;
  DirectionPeak* peaks{};
};

/// One atomic for each spot and direction, and no traffic in GPU memory.
void launch_fused_search(const FusedSearch& work, const Stream& stream);

/// Some of the directions, with a row of `layout.bins + 2` floats for each: room for its spectrum.
struct DirectionRows {
  const Vec3* directions{};
  int count{};
  float* rows{};
  HistogramLayout layout;

  [[nodiscard]] BRAGGD_HD float* row(int direction) const {
    return rows + static_cast<std::size_t>(direction) * (layout.bins + 2);
  }
};

/// One atomic for each spot and direction; writes the rows once.
void launch_histograms(const DirectionRows& work, const Vec3* scattering_vectors, int vector_count,
                       const Stream& stream);

/// Reads the rows once.
void launch_peaks(const DirectionRows& work, DirectionPeak* peaks, const Stream& stream);

/// Both go through every spot for each direction or step, and each block reads the spots once.
void launch_direction_scores(std::span<const Vec3> scattering_vectors, const Vec3* directions, float length,
                             int* scores, const Stream& stream);
void launch_twists(std::span<const Vec3> scattering_vectors, std::span<const Mat3> axes, TwistSteps steps,
                   Twist* twists, const Stream& stream);

/// Reads the image once.
void launch_background_bins(const ImageView& image, Sample* bins, const Stream& stream);

struct ReflectionList {
  Reflection* reflections{};
  int room{};
  int* count{};  // of all that were predicted, also if they outgrow the room
};

void launch_predict(const IntegrationPlan& plan, const ReflectionList& predicted, const Stream& stream);
void launch_box_sums(const ImageView& image, const SpotShape& shape, const ReflectionList& predicted,
                     Reflection* integrated, const Stream& stream);

struct ShoeboxWork {
  ShoeboxPlanView plan;
  int predictions{};
  const int* frames{};  // the number of each of the batch's images
  std::uint32_t saturation{};
  ShoeboxSums* sums{};  // added to
};

/// Reads some 150 pixels for each predicted reflection on each image.
void launch_shoebox_sums(const ShoeboxWork& work, const Batch& batch, const Stream& stream);
/// Reads the sums once.
void launch_profile_fits(std::span<const ShoeboxSums> sums, const int* regions,
                         const ProfileCorrection* profiles, ShoeboxIntensity* fitted, const Stream& stream);

struct ScalingWork {
  ScalingView view;
  int observations{}, reflections{}, frames{};
};

/// Reads the observations three times and their harmonics twice; with `reweigh`, the observations ten times
/// more.
void launch_scaling(const ScalingWork& work, const ErrorModel* reweigh, FrameSums* sums,
                    const Stream& stream);

/// `starts` has one more than there are crystals. Reads the observations eight times.
void launch_crystal_fits(const PartialObservation* observations, std::span<const int> starts,
                         const CrystalFit& typical, CrystalFit* fits, const Stream& stream);

void launch_atom_sum(std::span<const Atom> atoms, std::span<const LatticePoint> points, Amplitude* sums,
                     const Stream& stream);

/// `spot_counts` has a zero for each pixel.
void launch_render(const Scene& scene, std::span<const PaintedSpot> spots, SpotCounts* spot_counts,
                   std::uint8_t* pixels, const Stream& stream);

}  // namespace braggd::gpu
