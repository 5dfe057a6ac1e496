// The health of the daemon or the relay, as reported to both /healthz and systemd.
#pragma once

#include <string>
#include <vector>

#include "daemon/http/server.hpp"
#include "model/status/pipeline_status.hpp"
#include "model/status/stream_status.hpp"

namespace braggd {

struct Health {
  bool alive = true;                  // false if only a restart can help
  bool serving = true;                // false if frames cannot be processed normally
  std::vector<std::string> problems;  // includes those that leave both flags true
};

Health health_of(const StreamStatus& streams, const PipelineStatus& pipeline = {});

/// A reply with one line for each problem. Its status is 200 if `serving`, and 503 otherwise.
HttpReply health_reply(const Health& health);

}  // namespace braggd
