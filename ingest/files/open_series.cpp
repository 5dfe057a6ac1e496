#include "ingest/files/open_series.hpp"

#include "ingest/files/hdf5.hpp"
#include "support/errors.hpp"

namespace braggd {

bool describes_an_instrument(const std::filesystem::path& path) try {
  H5::Exception::dontPrint();
  const H5::Group file = hdf5::open_root(path);
  return file.nameExists("entry") && file.nameExists("entry/instrument");
} catch (const H5::Exception&) {
  return false;
}

std::unique_ptr<StoredSeries> open_series(const std::vector<std::filesystem::path>& files,
                                          const DetectorLayout* layout) {
  for (const std::filesystem::path& file : files) {
    if (std::filesystem::is_directory(file))
      throw InputError(file.string() + " is a folder; give its master file, or its CBF files");
    if (!std::filesystem::is_regular_file(file))
      throw InputError(file.string() + ": there is no such file; check the path");
  }
  if (!hdf5::is_hdf5(files.at(0))) return open_cbf(files);
  if (layout != nullptr && !layout->paths.images.empty() &&
      (files.size() > 1 || !describes_an_instrument(files.front())))
    return open_stacks(files, *layout);
  if (files.size() > 1)
    throw InputError(
        "an NXmx series is given by its master file alone, and not all of these are readable masters; leave "
        "the others out");
  return open_nxmx(files.front());
}

}  // namespace braggd
