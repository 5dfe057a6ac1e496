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

std::vector<Device> every_card_or_cpu() {
  const gpu::Cards cards = gpu::find_cards();
  if (cards.count == 0) {
    static std::once_flag said;
    std::call_once(said,
                   [&] { spdlog::warn("running on the CPU, since no GPU can be used: {}", cards.why_none); });
    return {Device{}};
  }
  std::vector<Device> devices(cards.count);
  for (int card = 0; card < cards.count; ++card) devices[card] = card;
  return devices;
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

std::vector<Device> chosen_devices(const DeviceOptions& options) {
  if (options.devices == std::vector<std::string>{"auto"}) return every_card_or_cpu();
  std::vector<Device> devices(options.devices.size());
  std::ranges::transform(options.devices, devices.begin(), named_device);
  return devices;
}

/// Lanes also do the host's share of indexing, so a card gets one for each thread that it may use.
int card_lanes(int threads) {
  constexpr int fewest = 2;  // so that one uploads while another computes
  constexpr int most = 16;   // more would only take card memory
  return std::clamp(threads, fewest, most);
}

Worker card_worker(int card, int threads, std::shared_ptr<CardHealth>& health) {
  if (!health) health = std::make_shared<CardHealth>();
  return fail_safe(gpu::make_worker(card, card_lanes(threads), card_silence_limit), health,
                   {cpu::make_lane, cpu::make_scale_fitter});
}

}  // namespace

std::vector<Worker> make_workers(const DeviceOptions& options) {
  const std::vector<Device> devices = chosen_devices(options);
  const int threads = std::max(options.threads / static_cast<int>(devices.size()), 1);
  std::vector<Worker> workers;
  std::map<int, std::shared_ptr<CardHealth>> healths;
  for (const Device& card : devices) {
    Worker& worker =
        workers.emplace_back(card ? card_worker(*card, threads, healths[*card]) : cpu::make_worker(threads));
    if (options.batch > 0) worker.batch_frames = options.batch;
    spdlog::info("worker {}: {}, {} lanes", workers.size() - 1, card ? gpu::card_name(*card) : "CPU",
                 worker.lanes.size());
  }
  return workers;
}

std::optional<int> first_card(const DeviceOptions& options) { return chosen_devices(options).front(); }

std::shared_ptr<Renderer> make_renderer(const DeviceOptions& options) {
  const Device card = first_card(options);
  return card ? gpu::make_renderer(*card) : cpu::make_renderer();
}

std::unique_ptr<ScaleFitter> make_scale_fitter(const DeviceOptions& options) {
  const Device card = first_card(options);
  return card ? gpu::make_scale_fitter(*card) : cpu::make_scale_fitter();
}

}  // namespace braggd
