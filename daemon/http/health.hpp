// What /healthz answers.
#pragma once

#include "daemon/http/server.hpp"
#include "model/pipeline_status.hpp"
#include "model/stream_status.hpp"

namespace braggd {

/// 503 while frames cannot be taken as they should be. The text has a line for each ailment, even a lesser
/// one.
HttpReply health_reply(const StreamStatus& streams, const PipelineStatus& pipeline = {});

inline HttpReply metrics_reply(std::string metrics) {
  return {200, "text/plain; version=0.0.4; charset=utf-8", std::move(metrics)};
}

}  // namespace braggd
