// From `--device` to workers.
#pragma once

#include <memory>
#include <vector>

#include "daemon/options.hpp"
#include "model/renderer.hpp"
#include "model/worker.hpp"

namespace braggd {

/// One worker for each entry. Throws InputError for a card that is not there.
std::vector<Worker> make_workers(const DeviceOptions& options);

/// Both are on the first entry's device.
std::shared_ptr<Renderer> make_renderer(const DeviceOptions& options);
std::unique_ptr<ScaleFitter> make_scale_fitter(const DeviceOptions& options);

}  // namespace braggd
