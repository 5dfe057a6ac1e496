#include "daemon/cli/man_page.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

namespace braggd {
namespace {

constexpr const char* man_opening = R"(.TH BRAGGD 1 "" "braggd )" BRAGGD_VERSION R"("
.SH NAME
braggd \- live analysis of X-ray diffraction at the beamline
.SH SYNOPSIS
.B braggd
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
braggd reads a detector's stream or files, and finds spots, indexes, integrates, scales and merges as the frames arrive.
.PP
A second PULL client takes frames away from the first.
If a file writer already reads the stream, put
.B braggd relay
between them.
.SH COMMANDS
)";

constexpr const char* man_closing = R"(.SH SIGNALS
On SIGTERM or SIGINT the daemon finishes its files, and exits.
On SIGHUP it reads its configuration again, for later series.
.SH EXIT STATUS
0 when done, 1 on failure, and 2 for wrong usage or unreadable input.
.SH FILES
.TP
.I /etc/braggd/NAME.toml
The configuration of braggd@NAME.service.
.TP
.I /etc/braggd/NAME\-relay.toml
That of braggd\-relay@NAME.service.
.TP
.I /usr/share/braggd/
Examples, alert rules and a dashboard.
.TP
.I /usr/share/doc/braggd/
The whole manual.)";

std::string in_troff(std::string text) {
  boost::replace_all(text, "\\", "\\e");
  boost::replace_all(text, "-", "\\-");
  boost::replace_all(text, "'", "\\(aq");
  return text;
}

std::string man_entry(const CLI::Option& option) {
  const std::string usual = option.get_default_str();
  return in_troff(fmt::format(".TP\n.B {} {}\n{}.{}\n", option.get_name(),
                              option.get_type_name().substr(0, option.get_type_name().find(':')),
                              option.get_description(), usual.empty() ? "" : " Default: " + usual + "."));
}

}  // namespace

std::string man_page(const CLI::App& app) {
  std::string page = man_opening;
  for (const CLI::App* command : app.get_subcommands({})) {
    page += in_troff(fmt::format(".SS braggd {}\n{}.\n.PP\n{}\n", command->get_name(),
                                 command->get_description(), command->get_footer()));
    for (const CLI::Option* option : command->get_options()) {
      if (option != command->get_help_ptr() && !option->get_group().empty()) page += man_entry(*option);
    }
  }
  return page + man_closing;
}

}  // namespace braggd
