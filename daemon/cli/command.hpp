// The commands and their options, as CLI11 knows them.
#pragma once

#include <CLI/CLI.hpp>
#include <list>
#include <string>

#include "daemon/options/options.hpp"

namespace braggd {

/// One command, with the options that it was given. CLI11 holds pointers into this struct, so the struct must
/// not move.
struct Command {
  CLI::App* app{};
  int (*run)(const Options&){};
  Options options;
  std::string config_file;
};

/// Adds every command to `app`. The first is `serve`.
std::list<Command> define_commands(CLI::App& app);

}  // namespace braggd
