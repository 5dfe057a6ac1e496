// `braggd serve`: runs the daemon.
#include "daemon/commands/commands.hpp"
#include "daemon/options/devices.hpp"
#include "daemon/service/daemon.hpp"
#include "support/errors.hpp"

namespace braggd {

void require_serve_options(const Options& options) {
  if (options.sources.empty())
    throw InputError("serve needs a detector stream, such as --source tcp://eiger:31001");
  if (!options.forward.empty() && options.overload == "wait")
    throw InputError("--overload wait would hold the writer up; leave it out with --forward");
  if (!options.on_end.empty() && options.output.empty())
    throw InputError("--on-end needs --output, since its program is given the series' folder");
}

int run_serve(const Options& options) {
  require_serve_options(options);
  ask_for_all_gpu_queues();
  return Daemon(options).run();
}

}  // namespace braggd
