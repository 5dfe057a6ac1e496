#include "daemon/http/health.hpp"

namespace braggd {

Health health_of(const StreamStatus& streams, const PipelineStatus& pipeline) {
  std::vector<std::string> ailments;
  if (streams.stuck) ailments.emplace_back("the source is no longer being read");
  if (pipeline.stuck) ailments.emplace_back("frames are waiting, and none is being finished");
  if (pipeline.wedged) ailments.emplace_back("a GPU's driver does not let go");
  const bool alive = ailments.empty();
  // A restart would lose the writer's queue, and the daemon picks its own moment to leave its GPUs.
  if (streams.forward && streams.forward->full)
    ailments.emplace_back("the writer is absent or slow, and its queue is full");
  if (pipeline.all_retired()) ailments.emplace_back("no GPU is left");
  const bool serving = ailments.empty();
  for (const WorkerStatus& worker : pipeline.workers) {
    if (!worker.why_retired.empty()) ailments.push_back(worker.name + " is retired: " + worker.why_retired);
  }
  return {alive, serving, ailments};
}

HttpReply health_reply(const Health& health) {
  HttpReply reply{.status = health.serving ? 200U : 503U, .body = health.ailments.empty() ? "ok\n" : ""};
  for (const std::string& ailment : health.ailments) reply.body += ailment + "\n";
  return reply;
}

}  // namespace braggd
