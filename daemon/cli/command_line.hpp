#pragma once

namespace braggd {

/// Runs the command that the arguments name. Returns 0 if it is done, 1 if it failed, and 2 for wrong
/// usage or unreadable input.
int run_command_line(int argc, const char* const* argv);

}  // namespace braggd
