// One judgement of the daemon or the relay, for /healthz and for systemd.
#pragma once

#include <string>
#include <vector>

#include "daemon/http/server.hpp"
#include "model/status/pipeline_status.hpp"
#include "model/status/stream_status.hpp"

namespace braggd {

struct Health {
  bool alive = true;                  // or else only a restart helps
  bool serving = true;                // frames can be taken as they should be
  std::vector<std::string> ailments;  // even the lesser ones
};

Health health_of(const StreamStatus& streams, const PipelineStatus& pipeline = {});

/// 503 unless it is serving, with a line for each ailment.
HttpReply health_reply(const Health& health);

}  // namespace braggd
