#include "ingest/stream/sender.hpp"

#include "ingest/stream/stream1.hpp"
#include "ingest/stream/stream2.hpp"
#include "ingest/stream/wire.hpp"

namespace braggd {
namespace {

/// The message keeps the bytes alive, and does not copy them.
zmq::message_t sharing(const SharedBytes& bytes) {
  if (bytes.span.empty()) return {};
  const auto let_go = [](void* /*data*/, void* owner) { delete static_cast<SharedBytes*>(owner); };
  return {const_cast<std::uint8_t*>(bytes.span.data()), bytes.span.size(), let_go, new SharedBytes(bytes)};
}

}  // namespace

Sender::Sender(const std::string& endpoint, Protocol protocol) : protocol_(protocol) {
  constexpr int queued_messages = 32;  // enough to keep the link busy, and little memory
  socket_.set(zmq::sockopt::sndhwm, queued_messages);
  bind_to(socket_, endpoint, "--bind");
}

void Sender::send(const DetectorMessage& message) {
  const std::vector<SharedBytes> parts =
      protocol_ == Protocol::stream1 ? write_stream1(message) : std::vector{share(write_stream2(message))};
  for (const SharedBytes& part : parts) socket_.send(sharing(part), more_unless(&part == &parts.back()));
}

}  // namespace braggd
