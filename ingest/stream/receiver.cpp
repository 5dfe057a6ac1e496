#include "ingest/stream/receiver.hpp"

#include <spdlog/spdlog.h>

#include <bit>

#include "ingest/stream/stream2.hpp"
#include "model/errors.hpp"

namespace braggd {

Receiver::Receiver(const std::vector<std::string>& endpoints, bool subscribe, Deliver deliver)
    : deliver_(std::move(deliver)), context_(static_cast<int>(endpoints.size())) {
  // The pipeline's queue, which is bounded in bytes, should hold the backlog, not ZeroMQ's 1,000 messages.
  constexpr int held_by_zeromq = 64;
  for (const std::string& endpoint : endpoints) {
    zmq::socket_t& socket =
        sockets_.emplace_back(context_, subscribe ? zmq::socket_type::sub : zmq::socket_type::pull);
    socket.set(zmq::sockopt::rcvhwm, held_by_zeromq);
    socket.set(zmq::sockopt::linger, 0);
    if (subscribe) socket.set(zmq::sockopt::subscribe, "");
    try {
      socket.connect(endpoint);
    } catch (const zmq::error_t& error) {
      throw InputError(fmt::format("cannot connect to '{}' ({}); a source looks like tcp://eiger:31001",
                                   endpoint, error.what()));
    }
  }
  for (int source = 0; source < std::ssize(sockets_); ++source)
    threads_.emplace_back([this, source] { read_until_shutdown(source); });
}

Receiver::~Receiver() { context_.shutdown(); }

void Receiver::read_until_shutdown(int source) {
  while (true) {
    auto message = std::make_shared<zmq::message_t>();
    try {
      if (!sockets_[source].recv(*message)) continue;
    } catch (const zmq::error_t& error) {
      if (error.num() == ETERM) return;
      continue;  // a signal interrupted the wait
    }
    handle(source, message);
  }
}

void Receiver::handle(int source, const std::shared_ptr<const zmq::message_t>& message) try {
  const Clock::time_point arrival = Clock::now();
  std::optional<DetectorMessage> read =
      read_stream2({{message->data<std::uint8_t>(), message->size()}, message});
  if (!read) return;
  if (auto* frame = std::get_if<Frame>(&read->content)) frame->arrival = arrival;
  deliver_(source, std::move(*read));
} catch (const std::exception& error) {
  // A wrong protocol spoils every message, so the log thins out; the metrics count them all.
  if (const auto count = static_cast<std::uint64_t>(++unreadable_); count < 8 || std::has_single_bit(count)) {
    spdlog::warn("source {}: {} ({} unreadable so far)", source, error.what(), count);
  }
}

}  // namespace braggd
