#pragma once

#include <memory>
#include <span>

#include "ingest/files/hdf5.hpp"
#include "model/experiment/bitmap.hpp"
#include "support/errors.hpp"

namespace braggd::hdf5 {

/// A master file names a data file that is not there.
struct MissingDataFile : InputError {
  using InputError::InputError;
};

/// A dataset of images, which may be in another file, or virtual. A virtual one is followed to its sources:
/// HDF5 would decode each chunk itself, and read a missing file as zeros.
class ImageStack {
 public:
  /// Throws InputError, which names a file that is missing.
  ImageStack(const H5::Group& parent, const std::string& name, int depth = 0);

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] ImageSize size() const { return size_; }
  [[nodiscard]] bool is_virtual() const { return hdf5::is_virtual(dataset_); }

  /// The images from this one on were never written, or their files were not.
  [[nodiscard]] std::int64_t count_written() const;
  /// The number that DECTRIS's writer gave its first image.
  [[nodiscard]] std::optional<std::int64_t> first_number() const;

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

  /// The source of an image, and the image's place in that; null if no source is mapped there.
  [[nodiscard]] std::pair<const ImageStack*, std::int64_t> source_of(std::int64_t index) const;
  [[nodiscard]] bool is_unwritten(std::int64_t index) const;
  void take_as_aborted(std::span<const Mapping> present, std::int64_t first_absent, const std::string& why);

  void follow_sources(const H5::DSetCreatPropList& layout, int depth);

  H5::DataSet dataset_;
  std::int64_t count_{};
  std::optional<std::int64_t> first_absent_;  // the files of the images from here on are missing
  ImageSize size_;
  std::optional<std::vector<Mapping>> mappings_;
  std::optional<Bitmap> unmapped_;
};

}  // namespace braggd::hdf5
