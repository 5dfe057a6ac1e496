// The GPU's implementation of the searches that indexing needs.
#pragma once

#include "gpu/direction_search.hpp"
#include "model/backend/lattice_search.hpp"

namespace braggd::gpu {

class GpuLatticeSearch final : public LatticeSearch {
 public:
  explicit GpuLatticeSearch(const Stream& stream);

  std::span<const DirectionPeak> find_peaks(std::span<const Vec3> scattering_vectors,
                                            const HistogramLayout& layout) override;

  Bases find_bases(std::span<const Vec3> scattering_vectors, int searched,
                   const HistogramLayout& layout) override;
  std::span<const int> score_directions(std::span<const Vec3> scattering_vectors, float length) override;
  std::span<const Twist> find_twists(std::span<const Vec3> scattering_vectors, std::span<const Mat3> axes,
                                     TwistSteps steps) override;

  MixtureFit fit_mixture(std::span<const ReciprocalSpot> spots, const MixtureProblem& problem) override;

  /// The host fits fewer spots than this in less time than a call to the GPU takes.
  static constexpr std::size_t fewest_fitted_spots = 128;

 private:
  void queue_search(ColumnsView vectors, const HistogramLayout& layout);

  /// Limits a lane's histograms to 32 MiB of floats, whatever the cell. A lower limit means more passes.
  static constexpr int most_histogram_bins = 1 << 23;
  /// Starting orientations for `find_twists`. The buffers grow if needed.
  static constexpr std::size_t usual_orientations = 8192;
  static constexpr int usual_spots = 1 << 14;  // likewise; a few degrees of a strong crystal have so many

  const Stream& stream_;
  GpuColumns columns_{stream_};
  PlainDirectionSearch plain_;
  GpuBuffer<Vec3> directions_;
  GpuBuffer<DirectionPeak> peaks_{direction_count};
  GpuBuffer<RowTriple> triples_;
  GpuBuffer<float> merits_{triples_of(most_rows)};
  GpuBuffer<std::uint64_t> on_planes_{on_planes_words(usual_spots)};
  GpuBuffer<SpotPack<1>> spots_{usual_spots};
  GpuBuffer<MatchPack<1>> matches_{usual_spots};
  PinnedBuffer<DirectionPeak> host_peaks_{direction_count};
  PinnedBuffer<int> scores_{direction_count};
  // Kernels access these buffers directly in host memory, which for so few bytes is quicker than a copy.
  PinnedBuffer<Mat3> axes_{usual_orientations};
  PinnedBuffer<Twist> twists_{usual_orientations};
  PinnedBuffer<Bases> bases_{1};
  PinnedBuffer<SpotPack<1>> host_spots_{usual_spots};
  PinnedBuffer<MatchPack<1>> host_matches_{usual_spots};
  PinnedBuffer<MixtureSolution> solution_{1};
};

}  // namespace braggd::gpu
