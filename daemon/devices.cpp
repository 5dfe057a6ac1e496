#include "daemon/devices.hpp"

#include <spdlog/spdlog.h>

#include <charconv>
#include <map>
#include <mutex>
#include <optional>

#include "cpu/worker.hpp"
#include "gpu/worker.hpp"
#include "model/errors.hpp"
#include "pipeline/fail_safe.hpp"

namespace braggd {
namespace {

using Device = std::optional<int>;  // a card's number; empty for the CPU

bool is_automatic(const DeviceOptions& options) {
  return options.devices == std::vector<std::string>{"auto"};
}

void say_why_on_cpu(const gpu::Cards& cards) {
  static std::once_flag said;
  std::call_once(said, [&] {
    spdlog::warn("running on the CPU, since no GPU can be used: {}",
                 cards.count == 0 ? cards.why_none : "none starts");
  });
}

Device named_device(const std::string& name) {
  if (name == "cpu") return {};
  int card = -1;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), card);
  if (card < 0 || end != name.data() + name.size()) {
    throw InputError("--device takes auto, or a list of cpu and card numbers, not '" + name + "'");
  }
  if (const gpu::Cards cards = gpu::find_cards(); card >= cards.count) {
    throw InputError(
        fmt::format("there is no card {} ({}); use --device auto or --device cpu", card,
                    cards.count == 0 ? cards.why_none : fmt::format("the last is {}", cards.count - 1)));
  }
  return card;
}

/// Lanes also do the host's share of indexing, so a card gets one for each thread that it may use.
int card_lanes(int threads) {
  constexpr int fewest = 2;  // so that one uploads while another computes
  constexpr int most = 16;   // more would only take card memory
  return std::clamp(threads, fewest, most);
}

class WorkerList {
 public:
  WorkerList(const DeviceOptions& options, std::size_t devices)
      : threads_(std::max(options.threads / static_cast<int>(std::max<std::size_t>(devices, 1)), 1)),
        batch_(options.batch) {}

  void add(Device card) {
    Worker& worker = workers.emplace_back(card ? card_worker(*card) : cpu::make_worker(threads_));
    if (batch_ > 0) worker.batch_frames = batch_;
    spdlog::info("worker {}: {}, {} lanes", workers.size() - 1, card ? gpu::card_name(*card) : "CPU",
                 worker.lanes.size());
  }

  std::vector<Worker> workers;

 private:
  Worker card_worker(int card) {
    std::shared_ptr<CardHealth>& health = healths_[card];
    if (!health) health = std::make_shared<CardHealth>();
    return fail_safe(gpu::make_worker(card, card_lanes(threads_), card_silence_limit), health,
                     {cpu::make_lane, cpu::make_scale_fitter});
  }

  int threads_, batch_;
  std::map<int, std::shared_ptr<CardHealth>> healths_;  // a card that is named twice fails as one
};

std::vector<Worker> automatic_workers(const DeviceOptions& options) {
  const gpu::Cards cards = gpu::find_cards();
  WorkerList on_cards(options, cards.count);
  if (!cards_that_start(cards.count, [&](int card) { on_cards.add(card); }).empty())
    return std::move(on_cards.workers);
  say_why_on_cpu(cards);
  WorkerList on_cpu(options, 1);
  on_cpu.add({});
  return std::move(on_cpu.workers);
}

}  // namespace

std::vector<int> cards_that_start(int count, const std::function<void(int)>& start) {
  std::vector<int> started;
  for (int card = 0; card < count; ++card) {
    try {
      start(card);
      started.push_back(card);
    } catch (const std::runtime_error& error) {
      spdlog::error("card {} is left out, since it cannot start: {}; check it with nvidia-smi", card,
                    error.what());
    }
  }
  return started;
}

std::vector<Worker> make_workers(const DeviceOptions& options) {
  if (is_automatic(options)) return automatic_workers(options);
  std::vector<Device> devices(options.devices.size());
  std::ranges::transform(options.devices, devices.begin(), named_device);
  WorkerList list(options, devices.size());
  for (const Device& device : devices) list.add(device);
  return std::move(list.workers);
}

std::optional<int> first_card(const DeviceOptions& options) {
  if (!is_automatic(options)) return named_device(options.devices.at(0));
  static const gpu::Cards cards = gpu::find_cards();
  static const std::vector<int> working =
      cards_that_start(cards.count, [](int card) { gpu::make_worker(card, 1, card_silence_limit); });
  if (!working.empty()) return working.front();
  say_why_on_cpu(cards);
  return std::nullopt;
}

std::shared_ptr<Renderer> make_renderer(const DeviceOptions& options) {
  const Device card = first_card(options);
  return card ? gpu::make_renderer(*card) : cpu::make_renderer();
}

std::unique_ptr<ScaleFitter> make_scale_fitter(const DeviceOptions& options) {
  const Device card = first_card(options);
  return card ? gpu::make_scale_fitter(*card) : cpu::make_scale_fitter();
}

}  // namespace braggd
