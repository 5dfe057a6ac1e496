// Tries endpoints without taking a message from a source, or disturbing a daemon that runs.
#pragma once

#include <list>
#include <string>
#include <zmq.hpp>

namespace braggd {

/// Throws InputError, with what to do, unless something listens there.
void probe_source(const std::string& endpoint);

/// Tests whether endpoints can be bound. Each tested port stays bound, so that two options that name the same
/// port are noticed.
class BindProbe {
 public:
  /// Throws InputError, which names the option, unless a socket of this type could be bound there.
  void try_to_bind(zmq::socket_type type, const std::string& endpoint, const char* option);

 private:
  zmq::context_t context_;
  std::list<zmq::socket_t> bound_;
};

}  // namespace braggd
