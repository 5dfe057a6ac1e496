// Server-sent events. Each listener has a backlog of its own, and one that falls too far behind is cut off.
#pragma once

#include <list>
#include <mutex>
#include <set>

#include "daemon/http/server.hpp"

namespace braggd {

class EventHub {
 public:
  /// Together, these limits bound the memory that slow clients can hold to about 1 GiB.
  static constexpr std::size_t most_listeners = 64;
  static constexpr std::size_t most_backlog_bytes = std::size_t{16} << 20;

  void publish(std::string_view type, std::string_view json);
  /// Opens a stream of events of the given types, or of all types if the set is empty. Returns nothing if
  /// there are too many listeners.
  std::optional<HttpReply> listen(std::set<std::string, std::less<>> types);

 private:
  struct Listener {
    std::set<std::string, std::less<>> types;
    std::string backlog;
    bool cut_off{};
  };

  std::mutex mutex_;
  std::list<std::weak_ptr<Listener>> listeners_;
};

}  // namespace braggd
