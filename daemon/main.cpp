#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "daemon/command_line.hpp"

int main(int argc, char** argv) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("braggd"));
  spdlog::set_pattern("%Y-%m-%d %T.%e %^%l%$: %v");
  return braggd::run_command_line(argc, argv);
}
