#include "daemon/http/event_hub.hpp"

#include <utility>

#include "model/experiment/frame.hpp"

namespace braggd {

void EventHub::publish(std::string_view type, std::string_view json) {
  const std::scoped_lock lock(mutex_);
  for (const std::weak_ptr<Listener>& each : listeners_) {
    const std::shared_ptr<Listener> listener = each.lock();
    if (!listener || listener->cut_off || !(listener->types.empty() || listener->types.contains(type)))
      continue;
    listener->backlog.append("event: ").append(type).append("\ndata: ").append(json).append("\n\n");
    listener->cut_off = listener->backlog.size() > most_backlog_bytes;
  }
}

std::optional<HttpReply> EventHub::listen(std::set<std::string, std::less<>> types) {
  const std::scoped_lock lock(mutex_);
  listeners_.remove_if(std::mem_fn(&std::weak_ptr<Listener>::expired));
  if (listeners_.size() >= most_listeners) return std::nullopt;
  const auto listener = std::make_shared<Listener>(Listener{std::move(types)});
  listeners_.push_back(listener);
  const auto more = [this, listener, last_sent = Clock::now()]() mutable -> std::optional<std::string> {
    constexpr Seconds longest_silence{5};  // only a write shows that a client has gone
    const std::scoped_lock taking(mutex_);
    if (listener->cut_off) return std::nullopt;
    if (listener->backlog.empty() && Clock::now() - last_sent < longest_silence) return "";
    last_sent = Clock::now();
    // In server-sent events, a lone ":" is a comment, which clients ignore.
    return listener->backlog.empty() ? ":\n\n" : std::exchange(listener->backlog, {});
  };
  // `retry` tells a browser to reconnect after 1000 ms.
  return HttpReply{200, "text/event-stream", "retry: 1000\n\n", more};
}

}  // namespace braggd
