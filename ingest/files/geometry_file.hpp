// Reads the file of `--geometry`: a CrystFEL .geom, a DIALS .expt, or an earlier results.h5.
#pragma once

#include <filesystem>
#include <functional>

#include "model/experiment/detector_layout.hpp"

namespace braggd {

/// The kind of file is recognised from its contents. Masks in files of their own are read too, from where
/// `mask_file` puts their names. Throws InputError, which names the file and any impossible panel.
DetectorLayout read_geometry_file(
    const std::filesystem::path& path,
    const std::function<std::filesystem::path(const std::string&)>& mask_file = std::identity{});

}  // namespace braggd
