#include "daemon/http/health.hpp"

namespace braggd {

HttpReply health_reply(const StreamStatus& streams, const PipelineStatus& pipeline) {
  std::string ailments;
  if (streams.forward && streams.forward->full)
    ailments += "the writer is absent or slow, and its queue is full\n";
  if (pipeline.stuck) ailments += "frames are waiting, and none is being finished\n";
  if (pipeline.wedged) ailments += "a card's driver does not let go\n";
  if (pipeline.all_retired()) ailments += "no card is left\n";
  HttpReply reply{.status = ailments.empty() ? 200U : 503U, .body = ailments};
  for (const WorkerStatus& worker : pipeline.workers) {
    if (!worker.why_retired.empty()) reply.body += worker.name + " is retired: " + worker.why_retired + "\n";
  }
  if (reply.body.empty()) reply.body = "ok\n";
  return reply;
}

}  // namespace braggd
