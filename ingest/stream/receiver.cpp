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
  // Queues count only a frame's pixel data, so a frame must not keep other channels or a long appendix in
  // memory. The pixels are copied out if the message is more than an eighth larger, after allowing for an
  // ordinary header. That bounds the uncounted memory, yet spares ordinary messages the copy.
  if (auto* frame = read ? std::get_if<Frame>(&read->content) : nullptr) {
    constexpr int most_eighths = 9, header_bytes = 4096;
    const ByteSpan pixels = frame->data.span;
    if (whole_bytes > std::ssize(pixels) * most_eighths / 8 + header_bytes)
      frame->data = share({pixels.begin(), pixels.end()});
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

// A source's thread may be waiting for the writer, and must be released before it can be joined.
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
  // A wrong protocol spoils every message, so after the first few only each power of two is logged. The
  // metrics count them all.
  constexpr std::uint64_t always_logged = 8;
  if (const auto count = static_cast<std::uint64_t>(++unreadable_);
      count < always_logged || std::has_single_bit(count)) {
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
