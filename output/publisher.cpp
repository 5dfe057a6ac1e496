#include "output/publisher.hpp"

#include <stdexcept>

#include "support/endpoint.hpp"

namespace braggd {

Publisher::Publisher(const std::string& endpoint) try {
  constexpr int backlog_messages = 100000;  // for each subscriber: about 50 s of frames at 2 kHz
  constexpr int last_delivery_ms = 2000;    // at exit, so that subscribers still get the last `end`
  socket_.set(zmq::sockopt::sndhwm, backlog_messages);
  socket_.set(zmq::sockopt::linger, last_delivery_ms);
  socket_.set(zmq::sockopt::ipv6, is_ipv6(endpoint));
  socket_.bind(endpoint);
  endpoint_ = socket_.get(zmq::sockopt::last_endpoint);
} catch (const zmq::error_t& error) {
  throw std::runtime_error(
      "cannot publish on '" + endpoint + "': " + error.what() +
      "; give --publish a free port and this host's address in numbers, as in tcp://*:5570");
}

void Publisher::publish(std::string_view topic, std::string_view body) {
  socket_.send(zmq::buffer(topic), zmq::send_flags::sndmore);
  socket_.send(zmq::buffer(body));
}

}  // namespace braggd
