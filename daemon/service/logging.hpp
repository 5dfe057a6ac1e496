#pragma once

namespace braggd {

/// Logs go to standard error. If that is the journal, each line has its priority in place of the time.
void set_up_logging();

}  // namespace braggd
