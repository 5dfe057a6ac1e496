#include "daemon/commands/commands.hpp"
#include "daemon/daemon.hpp"
#include "model/errors.hpp"

namespace braggd {

int run_serve(const Options& options) {
  if (options.sources.empty())
    throw InputError("serve needs a detector stream, such as --source tcp://eiger:31001");
  Daemon(options).run();
  return 0;
}

}  // namespace braggd
