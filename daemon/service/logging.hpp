// The log's destination and format.
#pragma once

namespace braggd {

/// Sends the log to standard error. If that is systemd's journal, each line begins with its syslog priority
/// instead of the time.
void set_up_logging();

}  // namespace braggd
