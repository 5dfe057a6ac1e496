// Serves the web page's files.
#pragma once

#include "daemon/http/server.hpp"

namespace braggd {

/// A file from daemon/web or from the plotting library. All are compiled into the program. Throws
/// std::out_of_range for an unknown name.
HttpReply web_file(const std::string& name);

}  // namespace braggd
