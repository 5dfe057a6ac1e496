// `braggd strategy`: plans a rotation from screening shots in files, and prints the decision as JSON.
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <memory>
#include <optional>

#include "daemon/commands/commands.hpp"
#include "daemon/reduction/file_processor.hpp"
#include "daemon/reduction/writable_folder.hpp"
#include "ingest/files/screening_shots.hpp"
#include "output/messages.hpp"

namespace braggd {
namespace {

class StrategyListener final : public SeriesObserver {
 public:
  void on_advice(const SeriesInfo& /*series*/, const Advice& advice) override {
    if (advice.code == "strategy") strategy = advice;
    if (!advice.is_decision()) warnings.push_back(advice_fields(advice));
  }
  void on_end(const SeriesInfo& /*series*/, const SeriesTotals& ended) override { totals = ended; }

  std::optional<Advice> strategy;
  Json warnings = Json::array();
  SeriesTotals totals;
};

}  // namespace

int run_strategy(const Options& options) {
  const std::unique_ptr<StoredSeries> shots = open_screening_shots(options.files, options.settings);
  if (!options.output.empty()) require_writable(options.output);
  StrategyListener listener;
  FileProcessor processor(options, &listener);
  processor.play(
      {options.files, options.output, std::nullopt, {.mode = Mode::rotation, .wants_strategy = true}},
      *shots);
  processor.wait();
  const SeriesTotals& totals = listener.totals;
  if (!listener.strategy) {
    spdlog::error("there is no strategy. {}", totals.verdict->grade == Grade::good
                                                  ? "No lattice fits all the shots; check their angles."
                                                  : totals.verdict->reason);
    return 3;
  }
  Json json = advice_fields(*listener.strategy);
  const Json lattice = lattice_fields(totals.lattices.at(0));
  json.update({{"bravais", lattice["bravais"]}, {"cell", lattice["cell"]}, {"warnings", listener.warnings}});
  json.update(verdict_fields(totals.verdict));
  fmt::print("{}\n", to_text(json));
  return processor.files_failed() ? 1 : 0;
}

}  // namespace braggd
