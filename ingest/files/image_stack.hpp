#pragma once

#include <memory>

#include "ingest/files/hdf5.hpp"
#include "model/bitmap.hpp"

namespace braggd::hdf5 {

/// A dataset of images, which may be in another file, or virtual. A virtual one is followed to its sources:
/// HDF5 would decode each chunk itself, and read a missing file as zeros.
class ImageStack {
 public:
  /// Throws InputError, which names a file that is missing.
  ImageStack(const H5::Group& parent, const std::string& name, int depth = 0);

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] ImageSize size() const { return size_; }

  /// The pixels that no source fills, if its images are pieced together. They are flagged.
  [[nodiscard]] const std::optional<Bitmap>& unmapped() const { return unmapped_; }

  /// Throws InputError.
  [[nodiscard]] Frame image(std::int64_t index) const;

  /// What a selection takes along one dimension: `count` blocks, `stride` apart.
  struct Run {
    hsize_t start{}, stride{}, count{}, block{};
  };

 private:
  /// Whole images, here and in the source.
  struct Mapping {
    Run here, there;
    std::shared_ptr<const ImageStack> source;
  };

  void follow_sources(const H5::DSetCreatPropList& layout, int depth);

  H5::DataSet dataset_;
  std::int64_t count_{};
  ImageSize size_;
  std::optional<std::vector<Mapping>> mappings_;
  std::optional<Bitmap> unmapped_;
};

}  // namespace braggd::hdf5
