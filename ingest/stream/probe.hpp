// Tries endpoints without taking a message from a source, or disturbing a daemon that runs.
#pragma once

#include <list>
#include <string>
#include <zmq.hpp>

namespace braggd {

/// Throws InputError, with what to do, unless something listens there.
void probe_source(const std::string& endpoint);

/// Holds each port that it has tried, so that two options with the same one are noticed.
class BindProbe {
 public:
  /// Throws InputError, which names the option, unless a socket of this type could be bound there.
  void try_to_bind(zmq::socket_type type, const std::string& endpoint, const char* option);

 private:
  zmq::context_t context_;
  std::list<zmq::socket_t> bound_;
};

}  // namespace braggd
