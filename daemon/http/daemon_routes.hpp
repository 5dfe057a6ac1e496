// The routes of a running daemon: its state, its events, and the settings of its series.
#pragma once

#include <chrono>

#include "daemon/http/event_hub.hpp"
#include "daemon/http/router.hpp"
#include "ingest/files/allowed_folders.hpp"
#include "ingest/stream/receiver.hpp"
#include "metrics/metrics.hpp"
#include "output/history.hpp"
#include "pipeline/pipeline.hpp"

namespace braggd {

/// How long settings wait for their series. They expire so that a cancelled collection's settings are not
/// applied to a much later sample.
constexpr std::chrono::seconds next_series_lifetime{600};

/// In both, the arguments must outlive the router's last answer.
void add_status_routes(Router& router, const Pipeline& pipeline, const Receiver& receiver,
                       const Metrics& metrics, EventHub& events);
void add_control_routes(Router& router, Pipeline& pipeline, const History& history,
                        const AllowedFolders& allowed);

Json status_json(const PipelineStatus& status, const StreamStatus& streams);

}  // namespace braggd
