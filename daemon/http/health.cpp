#include "daemon/http/health.hpp"

namespace braggd {

Health health_of(const StreamStatus& streams, const PipelineStatus& pipeline) {
  std::vector<std::string> problems;
  if (streams.stuck) problems.emplace_back("the source is no longer being read");
  if (pipeline.stuck) problems.emplace_back("frames are waiting, and none is being finished");
  if (pipeline.wedged) problems.emplace_back("a GPU's driver does not let go");
  const bool alive = problems.empty();
  // The next two problems do not count against `alive`. A restart would lose the messages queued for the
  // facility's file writer, and a daemon with no GPU left chooses its own moment to exit.
  if (streams.forward && streams.forward->full)
    problems.emplace_back("the writer is absent or slow, and its queue is full");
  if (pipeline.all_retired()) problems.emplace_back("no GPU is left");
  const bool serving = problems.empty();
  for (const WorkerStatus& worker : pipeline.workers) {
    if (!worker.why_retired.empty()) problems.push_back(worker.name + " is retired: " + worker.why_retired);
  }
  return {alive, serving, problems};
}

HttpReply health_reply(const Health& health) {
  HttpReply reply{.status = health.serving ? 200U : 503U, .body = health.problems.empty() ? "ok\n" : ""};
  for (const std::string& problem : health.problems) reply.body += problem + "\n";
  return reply;
}

}  // namespace braggd
