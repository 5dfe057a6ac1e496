#include "ingest/files/mask_file.hpp"

#include "codec/decode.hpp"
#include "ingest/files/cbf.hpp"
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

Bitmap read_mask_file(const std::filesystem::path& path) try {
  return decode_mask(hdf5::is_hdf5(path) ? mask_in_hdf5(path) : parse_cbf(share(read_file(path))).frame)
      .rejected;
} catch (const InputError& error) {
  throw InputError(path.string() + ": " + error.what());
}

}  // namespace braggd
