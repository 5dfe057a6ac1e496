// The routes of results, which the daemon and `braggd view` share: summaries, frames, files and images.
#pragma once

#include "daemon/http/previews.hpp"
#include "daemon/http/router.hpp"
#include "ingest/files/allowed_folders.hpp"
#include "output/history.hpp"
#include "pipeline/pipeline.hpp"

namespace braggd {

/// In both, the arguments must outlive the router's last answer.
void add_result_routes(Router& router, const History& history);
/// Without a pipeline, frames come only from their files.
void add_image_routes(Router& router, const History& history, const Pipeline* pipeline,
                      const AllowedFolders& allowed);

}  // namespace braggd
