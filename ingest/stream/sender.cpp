#include "ingest/stream/sender.hpp"

#include "ingest/stream/stream2.hpp"
#include "model/errors.hpp"

namespace braggd {

Sender::Sender(const std::string& endpoint) try {
  constexpr int queued_messages = 32;
  socket_.set(zmq::sockopt::sndhwm, queued_messages);
  socket_.bind(endpoint);
} catch (const zmq::error_t& error) {
  throw InputError("cannot bind '" + endpoint + "': " + error.what());
}

void Sender::send(const DetectorMessage& message) {
  const std::vector<std::uint8_t> bytes = write_stream2(message);
  socket_.send(zmq::buffer(bytes));
}

}  // namespace braggd
