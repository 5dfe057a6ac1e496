// A stack of images in HDF5, followed through external links and virtual datasets.
#pragma once

#include <memory>
#include <span>

#include "ingest/files/hdf5.hpp"
#include "ingest/files/located_image.hpp"
#include "model/experiment/bitmap.hpp"
#include "model/experiment/settings.hpp"
#include "support/errors.hpp"

namespace braggd::hdf5 {

/// A dataset of images, which may be in another file, or virtual. This class follows a virtual dataset to its
/// sources, because HDF5 would decompress each chunk itself, and would read a missing file as zeros.
class ImageStack {
 public:
  /// Throws InputError, which names a missing file. `depth` counts the virtual datasets that
  /// lead to this dataset.
  ImageStack(const H5::Group& parent, const std::string& name, int depth = 0);

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] ImageSize size() const { return size_; }
  [[nodiscard]] bool has_floats() const { return dataset_.getTypeClass() == H5T_FLOAT; }
  [[nodiscard]] int pixel_bytes() const { return static_cast<int>(dataset_.getDataType().getSize()); }
  [[nodiscard]] bool is_virtual() const { return hdf5::is_virtual(dataset_); }

  /// The file that holds the dataset, and its path there, whatever link led to it.
  [[nodiscard]] ImageFile location() const;

  /// The number of images up to and including the last that was written. It is below `count()` after an
  /// aborted collection.
  [[nodiscard]] std::int64_t count_written() const;
  /// Why the last data files of a virtual dataset cannot be opened; empty if they can.
  [[nodiscard]] const std::string& why_absent() const { return why_absent_; }
  /// The number of the stack's first image, from DECTRIS's attribute `image_nr_low`.
  [[nodiscard]] std::optional<std::int64_t> first_number() const;

  /// If images are pieced together from several sources, the pixels that no source fills. `image` flags them.
  [[nodiscard]] const std::optional<Bitmap>& unmapped() const { return unmapped_; }

  /// The frame may be `unread`. Throws InputError.
  [[nodiscard]] Frame locate(std::int64_t index) const;
  [[nodiscard]] Frame image(std::int64_t index) const { return with_data(locate(index)); }

  /// The indices that a hyperslab selects along one dimension: `count` blocks of `block` indices, `stride`
  /// apart.
  struct Slab {
    hsize_t start{}, stride{}, count{}, block{};
  };

 private:
  /// Maps whole images of this virtual dataset to those of one source.
  struct Mapping {
    Slab in_virtual, in_source;
    std::shared_ptr<const ImageStack> source;
  };

  /// The source that holds an image, and the image's index in that source. The source is null if no mapping
  /// covers the image.
  [[nodiscard]] std::pair<const ImageStack*, std::int64_t> source_of(std::int64_t index) const;
  [[nodiscard]] bool is_unwritten(std::int64_t index) const;
  void take_as_aborted(std::span<const Mapping> present, std::int64_t first_absent, const std::string& why);

  void follow_sources(const H5::DSetCreatPropList& layout, int depth);

  H5::DataSet dataset_;
  mutable ChunkLocator chunks_;
  std::int64_t count_{};
  std::optional<std::int64_t> first_absent_;  // the first image whose data file is missing
  std::string why_absent_;
  ImageSize size_;
  std::optional<std::vector<Mapping>> mappings_;
  std::optional<Bitmap> unmapped_;
};

}  // namespace braggd::hdf5
