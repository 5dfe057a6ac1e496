// The state of the data path at one moment. Counts run from start-up.
#pragma once

#include <cstdint>
#include <optional>

namespace braggd {

struct ForwardStatus {
  std::int64_t messages{};  // handed to the writer's socket
  std::int64_t queued_bytes{};
  std::int64_t writers{}, disconnections{};
  bool full{};  // the queue is full, so the sources are being held up
};

struct StreamStatus {
  std::int64_t messages{}, unreadable_messages{};
  std::int64_t connected_sources{}, disconnections{};
  std::int64_t refusals{};  // connections that ZeroMQ cut, for a message over the limit or a wrong protocol
  std::optional<ForwardStatus> forward;
  std::optional<std::int64_t> copies_shed;  // the copies for the daemon that the relay dropped
  bool stuck{};  // a source has gone unread for too long, and the writer is not the cause
};

}  // namespace braggd
