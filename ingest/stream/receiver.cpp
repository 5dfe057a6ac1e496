#include "ingest/stream/receiver.hpp"

#include <spdlog/spdlog.h>
#include <bit>
#include <boost/container_hash/hash.hpp>

#include "ingest/stream/stream1.hpp"
#include "ingest/stream/stream2.hpp"

namespace braggd {
namespace {

std::optional<DetectorMessage> read_message(WireMessage message, const std::string& channel) {
  const std::int64_t whole_bytes = held_bytes(message);
  const auto owner = std::make_shared<const WireMessage>(std::move(message));
  std::vector<SharedBytes> parts;
  for (const zmq::message_t& part : *owner)
    parts.push_back({{part.data<std::uint8_t>(), part.size()}, owner});
  std::optional<DetectorMessage> read =
      is_stream1(parts.front().span) ? read_stream1(parts) : read_stream2(parts.front(), channel);
  if (auto* header = read ? std::get_if<SeriesHeader>(&read->content) : nullptr) {
    header->digest = 0;
    for (const zmq::message_t& part : *owner)
      boost::hash_combine(*header->digest, std::hash<std::string_view>{}(part.to_string_view()));
  }
  // Queues count a frame's own bytes, so it must not keep other channels or a long appendix alive.
  if (auto* frame = read ? std::get_if<Frame>(&read->content) : nullptr) {
    const ByteSpan pixels = frame->data.span;
    if (whole_bytes > std::ssize(pixels) * 9 / 8 + 4096) frame->data = share({pixels.begin(), pixels.end()});
  }
  return read;
}

}  // namespace

Receiver::Receiver(const ReceiverOptions& options, Deliver deliver)
    : channel_(options.channel), stuck_timeout_(options.stuck_timeout), deliver_(std::move(deliver)) {
  if (!options.forward.empty()) forwarder_.emplace(options.forward, options.forward_queue_bytes);
  for (const std::string& endpoint : options.sources)
    inlets_.emplace_back(endpoint, options.inlet,
                         std::bind_front(&Receiver::take, this, static_cast<int>(inlets_.size())));
}

// A source that waits for the writer must be let go before its thread can be joined.
Receiver::~Receiver() {
  if (forwarder_) forwarder_->set_deadline(Clock::now());
}

void Receiver::finish() {
  if (!forwarder_) return;
  const Clock::time_point last_read = forwarder_->begin_flush();
  for (Inlet& inlet : inlets_) inlet.finish(last_read);
}

void Receiver::take(int source, WireMessage message) try {
  const Clock::time_point arrival = Clock::now();
  if (forwarder_) forwarder_->pass_on(copy_of(message));
  std::optional<DetectorMessage> read = read_message(std::move(message), channel_);
  if (!read) return;
  if (auto* frame = std::get_if<Frame>(&read->content)) frame->arrival = arrival;
  deliver_(source, std::move(*read));
} catch (const std::exception& error) {
  // A wrong protocol spoils every message, so the log thins out; the metrics count them all.
  if (const auto count = static_cast<std::uint64_t>(++unreadable_); count < 8 || std::has_single_bit(count)) {
    spdlog::warn("source {}: {} ({} unreadable so far); check that it sends Stream1 or Stream2", source,
                 error.what(), count);
  }
}

StreamStatus Receiver::status() const {
  StreamStatus status{.unreadable_messages = unreadable_};
  if (forwarder_) status.forward = forwarder_->status();
  for (const Inlet& inlet : inlets_) inlet.add_to(status, stuck_timeout_);
  return status;
}

}  // namespace braggd
