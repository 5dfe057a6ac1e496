// Plays an NXmx series whose files are still being written.
#pragma once

#include <filesystem>

#include "ingest/player.hpp"

namespace braggd {

/// Gives `sink` each frame as soon as it can be read. After `timeout` with no new frame, the series ends as
/// cut short. Throws InputError if no frame at all can be read by then.
void follow(const std::filesystem::path& master, WantedFrames wanted, Seconds timeout,
            const MessageSink& sink);

}  // namespace braggd
