// Generates the manual page.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace braggd {

/// braggd(1) in troff. Its commands and options are those of `app`, so they cannot differ from the help.
std::string man_page(const CLI::App& app);

}  // namespace braggd
