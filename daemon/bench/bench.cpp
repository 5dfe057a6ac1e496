#include "daemon/bench/bench.hpp"

#include "daemon/options/devices.hpp"

namespace braggd {

Bench::Bench(const Options& given)
    : options(given), workers(make_workers(given.compute)), gpu_id(first_gpu(given.compute)) {}

Recipe Bench::recipe(const std::string& usual_detector) const {
  Recipe chosen = options.recipe;
  if (chosen.detector.empty()) chosen.detector = usual_detector;
  return chosen;
}

const TrueSeries& Bench::stills(const std::string& usual) {
  const Recipe chosen = recipe(usual);
  return stills_.try_emplace(chosen.detector, chosen, make_renderer(options.compute), options.compute.threads)
      .first->second;
}

std::int64_t Bench::frames(std::int64_t frames_on_a_gpu) const {
  if (options.bench.frames > 0) return options.bench.frames;
  return gpu_id ? frames_on_a_gpu : options.recipe.frames;
}

void Bench::check_frames(const std::string& row, const Judge& judge) {
  constexpr double least_share_right = 0.99;  // a random orientation is occasionally too hard to index
  report.require(row, "the share of frames that are right", judge.share_right(), least_share_right);
}

}  // namespace braggd
