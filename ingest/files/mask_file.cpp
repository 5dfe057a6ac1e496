#include "ingest/files/mask_file.hpp"

#include <cstring>
#include "codec/decode.hpp"
#include "ingest/files/cbf.hpp"
#include "ingest/files/hdf5_image.hpp"
#include "ingest/files/image_stack.hpp"
#include "ingest/files/read_file.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

Frame mask_in_hdf5(const std::filesystem::path& path) try {
  const H5::Group root = H5::H5File(path, H5F_ACC_RDONLY).openGroup("/");
  for (const char* name :
       {"mask", "pixel_mask", "entry/instrument/detector/pixel_mask",
        "entry/instrument/detector/detectorSpecific/pixel_mask", "data", "entry/data/data"}) {
    if (hdf5::find_dataset(root, {name})) return hdf5::ImageStack(root, name).image(0);
  }
  throw InputError("it has no dataset named mask, pixel_mask or data; give the mask one of these names");
} catch (const H5::Exception&) {
  throw InputError(hdf5::why_hdf5_cannot_open());
}

}  // namespace

Bitmap read_stated_mask(const std::filesystem::path& path, const StatedMask& mask, bool has_layers) try {
  H5::Exception::dontPrint();
  const H5::Group root = H5::H5File(path, H5F_ACC_RDONLY).openGroup("/");
  Frame image = has_layers ? with_data(hdf5::locate_layers(root.openDataSet(mask.dataset), 0))
                           : hdf5::ImageStack(root, mask.dataset).image(0);
  image.format.negatives = Negatives::none;  // the sign is a flag like any other
  const std::vector<std::uint8_t> bytes = decode(image);
  return Bitmap::where(image.format.size,
                       [&, width = static_cast<std::size_t>(image.format.pixel_bytes)](std::size_t pixel) {
                         std::uint32_t flags = 0;
                         std::memcpy(&flags, &bytes[pixel * width], width);
                         return (flags & mask.good_bits) != mask.good_bits || (flags & mask.bad_bits) != 0;
                       });
} catch (const H5::Exception&) {
  throw InputError(path.string() + ": the mask " + mask.dataset + " cannot be read there");
} catch (const CorruptFrame& error) {
  throw InputError(path.string() + ": the mask is damaged: " + error.what());
}

Bitmap read_mask_file(const std::filesystem::path& path) try {
  return decode_mask(hdf5::is_hdf5(path) ? mask_in_hdf5(path) : parse_cbf(share(read_file(path))).frame)
      .rejected;
} catch (const InputError& error) {
  throw InputError(path.string() + ": " + error.what());
}

}  // namespace braggd
