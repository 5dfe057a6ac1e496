// Starts other programs. Their arguments reach them as they are, with no shell between.
#pragma once

#include <sys/types.h>
#include <string>
#include <vector>

namespace braggd {

/// Starts the program in a process group of its own, with no input and none of this process's open files but
/// its log. `output` is a file descriptor, or -1 for the log. Throws std::system_error.
pid_t start_program(const std::vector<std::string>& command, int output = -1);

/// Runs the program to its end, and returns what it printed. Throws if it fails.
std::string output_of(const std::vector<std::string>& command);

/// Such as "exited with 3"; empty for a program that succeeded.
std::string how_it_failed(int wait_status);

}  // namespace braggd
