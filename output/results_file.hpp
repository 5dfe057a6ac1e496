// Writes results.h5, which docs/files.md describes. Every call throws if a write fails.
#pragma once

#include <filesystem>
#include <optional>

#include "model/results/series.hpp"
#include "output/stored_still.hpp"
#include "output/table.hpp"

namespace braggd {

class ResultsFile {
 public:
  ResultsFile(const std::filesystem::path& path, SeriesInfo series);

  /// Frames must be added in order.
  void add_frame(FrameResult frame);
  void add_reflections(std::span<const SweepReflection> reflections);
  /// Follows the last frame. The crystals must come in frame order.
  void add_stills(const StillsRun& run, std::span<const StoredStill> crystals);
  void finish(const SeriesTotals& totals, const SeriesReduced& reduced);

 private:
  struct ReflectionRow {
    Miller index;
    int id{};  // a row of the sweeps table for a rotation, or of the lattices table for stills
    float frame{};
    PixelPosition centre;
    float correction{};
    ShoeboxIntensity intensity;
  };

  void write_frames();
  void write_spots();
  void write_radial_profiles();
  void append_lattices(std::span<const std::pair<int, Lattice>> rows);
  void write_reflections();
  void append_reflections(std::span<const ReflectionRow> rows);
  static ReflectionRow row_of(const StillsRun& run, const StoredStill& crystal, const PartialityModel& model,
                              const Reflection& reflection);
  void write_scales(std::span<const FrameScale> scales);
  void write_sweeps(const SeriesReduced& reduced);
  /// `cb_ops` has the change of basis for each reflection `id`.
  void reindex_reflections(std::span<const Mat3> cb_ops);

  SeriesInfo series_;
  H5::H5File file_;
  H5::Group entry_;
  Table frames_, spots_, lattices_, reflections_;
  std::optional<Table> radial_profiles_;     // empty if the series has none
  std::vector<FrameResult> waiting_frames_;  // this and the next are buffers, written in blocks
  std::vector<ReflectionRow> waiting_reflections_;
  std::vector<FrameScale> still_scales_;  // by frame: that of its first merged crystal
};

}  // namespace braggd
