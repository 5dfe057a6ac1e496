// The program's entry point: parses the command line and runs a command.
#pragma once

namespace braggd {

/// Runs the command that the arguments name. Returns the exit status: 0 on success, 1 on failure, 2 for wrong
/// usage or unreadable input, and 3 for an unusable verdict under `--strict`.
int run_command_line(int argc, const char* const* argv);

}  // namespace braggd
