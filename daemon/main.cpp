// Sets up the process, and runs the command line.
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "daemon/cli/command_line.hpp"
#include "daemon/service/logging.hpp"

namespace {

/// Raises the limit on open files. Every data file of a series is held open, and so is a scratch file for
/// each series that a group or the history keeps.
void allow_all_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory runs out
  braggd::set_up_logging();
  allow_all_open_files();
  // Numbers the GPUs as nvidia-smi does. By default, CUDA puts the fastest first.
  setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", /*replace=*/0);
  // With these signals ignored, a file-size limit or a closed pipe fails one write instead of ending the
  // process.
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
  const int status = braggd::run_command_line(argc, argv);
  // A normal exit runs the libraries' clean-up, which would wait for any thread that is stuck on a stalled
  // disk or a hung GPU.
  std::fflush(nullptr);
  std::quick_exit(status);
}
