#pragma once

#include "daemon/http/server.hpp"

namespace braggd {

/// One of the files in daemon/web, or of the plotting library, which are all inside the program.
/// Throws std::out_of_range.
HttpReply web_file(const std::string& name);

}  // namespace braggd
