#include "daemon/cli/command_line.hpp"

#include <spdlog/spdlog.h>

#include "crystal/indexing/given_cell.hpp"
#include "daemon/cli/command.hpp"
#include "daemon/cli/config_file.hpp"
#include "daemon/cli/man_page.hpp"
#include "daemon/cli/typed_words.hpp"
#include "daemon/commands/commands.hpp"
#include "ingest/nearest_name.hpp"
#include "support/errors.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

using Arguments = std::span<const char* const>;

std::vector<std::string> option_names(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options())
    std::ranges::copy(option->get_lnames(), std::back_inserter(names));
  return names;
}

[[noreturn]] void refuse_key(const std::string& key, std::vector<std::string> known,
                             const std::list<Command>& commands) {
  std::erase(known, "help");
  const auto owner = std::ranges::find_if(
      commands, [&](const Command& each) { return each.app->get_option_no_throw("--" + key) != nullptr; });
  const std::string advice =
      owner == commands.end() ? suggestion(key, known) : " here; it is for braggd " + owner->app->get_name();
  throw InputError(CLI::detail::find_and_replace(key + ": there is no such key" + advice, "-", "_"));
}

/// Applies the configuration file's keys to the options that the command line did not set. Keys of `serve`
/// that this command lacks are ignored, so that several commands can share one file.
void apply_config_file(const Command& command, const std::list<Command>& commands) {
  std::vector<std::string> known = option_names(*commands.front().app);
  std::ranges::copy(option_names(*command.app), std::back_inserter(known));
  for (const auto& [name, values] : read_config_file(command.config_file)) {
    try {
      if (std::ranges::count(known, name.substr(2)) == 0) refuse_key(name.substr(2), known, commands);
      if (CLI::Option* option = command.app->get_option_no_throw(name);
          option != nullptr && option->empty()) {
        option->add_result(values);
        option->run_callback();
      }
    } catch (const std::runtime_error& error) {
      throw InputError(fmt::format("{} ({})", error.what(), command.config_file));
    }
  }
}

/// CLI11 lists the words that it did not expect, but suggests nothing.
void refuse_unknown_option(const CLI::App& app) {
  for (const CLI::App* command : app.get_subcommands()) {
    for (const std::string& word : command->remaining()) {
      if (!word.starts_with("--") || word == "--") continue;
      const std::string typed = word.substr(0, word.find('='));
      const std::string near = suggestion(typed.substr(2), option_names(*command), "--");
      throw InputError(fmt::format("{} has no option {}{}", command->get_name(), typed,
                                   near.empty() ? "; --help lists them" : near));
    }
  }
}

void refuse_unknown_command(const CLI::App& app) {
  if (!app.get_subcommands().empty() || app.remaining().empty()) return;
  std::vector<std::string> names{"--help", "--version"};
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  const std::string typed = app.remaining().front();
  throw InputError("there is no command " + typed + suggestion(typed, names));
}

void parse(CLI::App& app, Arguments arguments) try {
  std::vector<std::string> words = rejoin_values(arguments);
  std::ranges::reverse(words);  // CLI11 takes them last first
  app.parse(words);
} catch (const CLI::ParseError& error) {
  if (error.get_exit_code() == 0) throw;
  refuse_unknown_command(app);
  refuse_unknown_option(app);
  throw;
}

class CommandLine {
 public:
  CommandLine() {
    app.set_version_flag("--version", "braggd " BRAGGD_VERSION);
    app.add_flag_callback(
        "--man", [this] { throw CLI::CallForVersion(man_page(app), 0); }, "Print the manual page, in troff");
    app.require_subcommand(1);
    app.footer("Example: braggd demo");
  }

  /// The command that the arguments name, with its options from them and from its configuration file.
  Command& read(Arguments arguments) {
    parse(app, arguments);
    Command& command =
        *std::ranges::find_if(commands_, [](const Command& each) { return each.app->parsed(); });
    if (!command.config_file.empty()) apply_config_file(command, commands_);
    // A bad cell or space group is refused at start-up, rather than once for every series.
    given_crystal(command.options.settings);
    if (const Settings& given = command.options.settings;
        given.d_min && given.d_max && given.d_min >= given.d_max)
      throw InputError("--d-min is the high-resolution limit, so it must be less than --d-max");
    return command;
  }

  CLI::App app{"Live analysis of X-ray diffraction at the beamline", "braggd"};

 private:
  std::list<Command> commands_ = define_commands(app);
};

/// Reads the command line and the configuration file again, for SIGHUP. Only a series' settings can be
/// reloaded: the options that have a heading of their own in the help. A change to any other option logs a
/// warning.
Settings reread_settings(Arguments arguments, const Command& running) {
  CommandLine line;
  const Command& now = line.read(arguments);
  require_serve_options(now.options);
  for (const CLI::Option* option : now.app->get_options()) {
    const bool is_setting = option->get_group() != now.app->option_defaults()->get_group();
    if (!is_setting && option->results() != running.app->get_option(option->get_name())->results())
      spdlog::warn("{} has changed, and needs a restart to take effect", option->get_name());
  }
  return now.options.settings;
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  const Arguments arguments(argv + 1, argv + argc);
  CommandLine line;
  try {
    Command& command = line.read(arguments);
    if (command.app->get_option_no_throw("--config") != nullptr)
      command.options.reread_settings = [&] { return reread_settings(arguments, command); };
    command.options.arguments.assign(arguments.begin(), arguments.end());
    set_parallel_threads(command.options.compute.threads);
    return command.run(command.options);
  } catch (const CLI::ParseError& error) {
    return line.app.exit(error) == 0 ? 0 : 2;
  } catch (const InputError& error) {
    spdlog::error("{}", error.what());
    return 2;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return 1;
  }
}

}  // namespace braggd
