#include "ingest/stream/tee.hpp"

namespace braggd {
namespace {

/// A message part that ZeroMQ is sending without a copy. Its bytes count against the queue until every
/// subscriber has been sent it.
struct Loan {
  zmq::message_t part;
  std::atomic<std::int64_t>& lent_bytes;

  static void give_back(void* /*data*/, void* hint) {
    const std::unique_ptr<Loan> loan(static_cast<Loan*>(hint));
    loan->lent_bytes -= held_bytes(loan->part);
  }
};

}  // namespace

Tee::Tee(const std::string& endpoint, std::int64_t queue_bytes) : capacity_bytes_(queue_bytes) {
  socket_.set(zmq::sockopt::sndhwm, 0);  // no limit in messages; `publish` limits the bytes
  constexpr int linger_ms = 500;  // lets the last copies out, without letting a subscriber delay the exit
  socket_.set(zmq::sockopt::linger, linger_ms);
  bind_to(socket_, endpoint, "--tee");
  endpoint_ = socket_.get(zmq::sockopt::last_endpoint);
}

void Tee::publish(WireMessage message) {
  if (lent_bytes_ >= capacity_bytes_) {
    ++shed_;
    // Only a call on the socket makes ZeroMQ let go of what a dead subscriber held.
    retry_if_interrupted([&] { return socket_.get(zmq::sockopt::events); });
    return;
  }
  for (zmq::message_t& part : message) {
    const zmq::send_flags flags = more_unless(&part == &message.back());
    lent_bytes_ += held_bytes(part);
    auto* const loan = new Loan{std::move(part), lent_bytes_};
    zmq::message_t lent(loan->part.data(), loan->part.size(), Loan::give_back, loan);
    retry_if_interrupted([&] { return socket_.send(lent, flags); });
  }
}

}  // namespace braggd
