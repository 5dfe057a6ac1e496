// results.h5, which docs/files.md describes. Every call throws if the disk does not take it.
#pragma once

#include <filesystem>

#include "model/results/series.hpp"
#include "output/table.hpp"

namespace braggd {

class ResultsFile {
 public:
  ResultsFile(const std::filesystem::path& path, SeriesInfo series);

  /// In frame order.
  void add_frame(FrameResult frame);
  void add_reflections(std::span<const SweepReflection> reflections);
  void finish(const SeriesTotals& totals, const SeriesReduced& reduced);

 private:
  struct ReflectionRow {
    Miller index;
    int id{};  // its row in the sweeps of a rotation, or else in the lattices
    float frame{};
    PixelPosition centre;
    float correction{};
    ShoeboxIntensity intensity;
  };

  void write_frames();
  void write_spots();
  void append_lattices(std::span<const std::pair<int, Lattice>> rows);
  void write_reflections();
  void write_stills(const PlacedStills& placed);
  void write_scales(std::span<const FrameScale> scales);
  void write_sweeps(const SeriesReduced& reduced);
  /// `axes` has the new ones for each id, in terms of the present ones.
  void reindex_reflections(std::span<const Mat3> axes);

  SeriesInfo series_;
  H5::H5File file_;
  H5::Group entry_;
  Table frames_, spots_, lattices_, reflections_;
  std::vector<FrameResult> waiting_frames_;  // these two are written many at a time
  std::vector<ReflectionRow> waiting_reflections_;
};

}  // namespace braggd
