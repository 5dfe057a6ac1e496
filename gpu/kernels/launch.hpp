// The functions that launch the kernels. Each only queues work on its stream, and its pointers must be to GPU
// or pinned memory. Their comments state the memory traffic, against which a timing can be judged.
#pragma once

#include "codec/chunk.hpp"
#include "crystal/indexing/basis_choice.hpp"
#include "crystal/indexing/spot_mixture.hpp"
#include "crystal/integration/prediction.hpp"
#include "crystal/integration/shoebox_sums.hpp"
#include "crystal/scaling/scale_terms.hpp"
#include "crystal/spots/centroid.hpp"
#include "crystal/spots/radial_strips.hpp"
#include "crystal/spots/threshold.hpp"
#include "gpu/kernels/batch.hpp"
#include "gpu/runtime/stream.hpp"
#include "model/backend/lattice_search.hpp"
#include "model/backend/renderer.hpp"
#include "simulate/paint.hpp"

namespace braggd::gpu {

struct DecodeTask {
  ChunkBlock block;  // its `source_offset` counts from `DecodeWork::compressed`
  int image{};
};

/// A block is decompressed in shared memory, of which every GPU gives a thread block this much by default.
constexpr std::uint32_t largest_gpu_block_bytes = 48 * 1024;

struct DecodeWork {
  const std::uint8_t* compressed{};  // read in whole words of 16 bytes
  const DecodeTask* tasks{};
  int task_count{};
  int largest_block_bytes{};
  int image_shift{};  // added to each task's image
};

/// Decodes the batch. Reads the compressed bytes once, and writes the images once.
void launch_decode(const DecodeWork& work, const Batch& batch, const Stream& stream);

/// Applies the dispersion threshold. Reads the images 1.2 to 1.4 times, because tiles overlap, and writes two
/// bits per pixel.
void launch_threshold(const Batch& batch, ValueLimits limits, const Stream& stream);

/// One spot pixel in the union-find forest. `component` is filled in only for a root.
struct Node {
  int parent{};
  int x{}, y{};
  Component component;
};

/// The lists of nodes and spots. Each image has its own part of each list, with the capacity given here.
struct SpotLists {
  int* first_node{};  // for each bitmap word, the node of its first spot pixel
  Node* nodes{};
  int node_capacity{};
  Spot* spots{};
  int spot_capacity{};
};

/// Finds the connected components. Reads four bits per pixel; the other work is proportional to the number of
/// spot pixels.
void launch_label(const Batch& batch, const SpotLists& lists, const Stream& stream);
void launch_centroids(const Batch& batch, const SpotLists& lists, const Stream& stream);

/// The longest histogram that the fused kernel transforms in shared memory. Longer ones go through cuFFT.
constexpr int most_fused_bins = 4096;

struct DirectionSearch {
  const Vec3* directions{};
  ColumnsView vectors;
  HistogramLayout layout;
  DirectionPeak* peaks{};
};

/// Makes one atomic addition for each spot and direction. The histograms and spectra never leave shared
/// memory.
void launch_fused_search(const DirectionSearch& work, const Stream& stream);

/// The directions of one pass. Each has a row of `layout.bins + 2` floats, which holds first its histogram
/// and then its spectrum.
struct DirectionRows {
  const Vec3* directions{};
  int count{};
  float* rows{};
  HistogramLayout layout;

  [[nodiscard]] BRAGGD_HD float* row(int direction) const {
    return rows + static_cast<std::size_t>(direction) * (layout.bins + 2);
  }
};

/// Makes one atomic addition for each spot and direction, and writes the rows once.
void launch_histograms(const DirectionRows& work, ColumnsView vectors, const Stream& stream);

/// Finds each spectrum's peak. Reads the rows once.
void launch_peaks(const DirectionRows& work, DirectionPeak* peaks, const Stream& stream);

/// Reads the peaks three times, or five if it looks for more rows, and the vectors about eight times for each
/// row.
void launch_basis_choice(ColumnsView vectors, const PeakMap& map, const BasisWorkspace& work, Bases* bases,
                         const Stream& stream);

/// The kernel copies the spots from pinned memory and its results back, which for so few bytes is quicker
/// than separate copies.
struct MixtureWork {
  MixtureSpots<1> on_host;
  SpotPack<1>* packs{};  // room on the GPU, like `matches`
  MatchPack<1>* matches{};
  MixtureSolution* solution{};
};

/// Reads the spots once in each round.
void launch_mixture_fit(const MixtureWork& work, const MixtureProblem& problem, const Stream& stream);

/// The two stages of the search with a known cell. They score every spot for each direction, or for each step
/// of the rotation about an axis. The spots are in host memory, and are copied at the launch.
void launch_direction_scores(std::span<const Vec3> scattering_vectors, const Vec3* directions, float length,
                             int* scores, const Stream& stream);
void launch_twists(std::span<const Vec3> scattering_vectors, std::span<const Mat3> axes, TwistSteps steps,
                   Twist* twists, const Stream& stream);

/// Reads the image once.
void launch_background_bins(const ImageView& image, Sample* bins, const Stream& stream);

/// Adds to each image's `totals`. `on_gpu` has the panels of every image, and `panels` those of the first.
/// Reads the images once, and makes two additions in shared memory for each run of pixels in one shell.
void launch_radial_sums(const Batch& batch, std::span<const RadialPanel> panels, const RadialPanel* on_gpu,
                        RadialSum* totals, const Stream& stream);

struct ReflectionList {
  Reflection* reflections{};
  int capacity{};
  int* count{};       // the number predicted, which may exceed `capacity`
  int* host_count{};  // `launch_box_sums` copies it here
};

/// For both of these, the plan's panels must be in the GPU's memory.
void launch_predict(const IntegrationPlan& plan, const ReflectionList& predicted, const Stream& stream);
void launch_box_sums(const ImageView& image, const IntegrationPlan& plan, const ReflectionList& predicted,
                     Reflection* integrated, const Stream& stream);

struct ShoeboxWork {
  ShoeboxPlanView plan;  // the kernels add to its sums
  int predictions{};
  const int* frames{};     // the frame number of each image
  ShoeboxSlice* slices{};  // room for every prediction on every image
};

/// Reads some 200 pixels for each predicted reflection on each image.
void launch_shoebox_sums(const ShoeboxWork& work, const Batch& batch, std::uint32_t saturation,
                         const Stream& stream);
void launch_still_shoebox_sums(const ShoeboxWork& work, const ImageView& image, const Stream& stream);

struct ScalingWork {
  ScalingView view;
  int observations{}, reflections{}, frames{};
};

/// Evaluates the scaling model. Reads the observations three times and their spherical harmonics twice. With
/// `reweigh`, it reads the observations ten more times.
void launch_scaling(const ScalingWork& work, const ErrorModel* reweigh, FrameSums* sums,
                    const Stream& stream);

/// `starts` holds the index of each crystal's first observation, and then the total. Reads the observations
/// eight times.
void launch_crystal_fits(const PartialObservation* observations, std::span<const int> starts,
                         const CrystalPrior& prior, CrystalFit* fits, const Stream& stream);

void launch_atom_sum(std::span<const Atom> atoms, std::span<const LatticePoint> points, Amplitude* sums,
                     const Stream& stream);

/// `spot_counts` is scratch space with one element per pixel, which the caller must set to zero.
void launch_render(const Scene& scene, std::span<const PaintedSpot> spots, SpotCounts* spot_counts,
                   std::uint8_t* pixels, const Stream& stream);

}  // namespace braggd::gpu
