// Stands in for the rest of this folder where there is no CUDA toolkit.
#include <stdexcept>

#include "gpu/worker.hpp"

#include "gpu/yardsticks.hpp"

namespace braggd::gpu {

constexpr const char* no_cuda = "this build has no CUDA support";

Cards find_cards() { return {0, no_cuda}; }
std::string card_name(int /*card*/) { throw std::runtime_error(no_cuda); }
Worker make_worker(int /*card*/, int /*lanes*/, Seconds /*patience*/) { throw std::runtime_error(no_cuda); }
std::unique_ptr<Renderer> make_renderer(int /*card*/) { throw std::runtime_error(no_cuda); }
std::unique_ptr<ScaleFitter> make_scale_fitter(int /*card*/, Seconds /*patience*/) {
  throw std::runtime_error(no_cuda);
}

CardCeilings measure_ceilings(int /*card*/) { throw std::runtime_error(no_cuda); }
std::size_t used_card_bytes(int /*card*/) { throw std::runtime_error(no_cuda); }
TimedPeaks time_plain_search(int /*card*/, std::span<const Vec3> /*vectors*/,
                             const HistogramLayout& /*layout*/) {
  throw std::runtime_error(no_cuda);
}
TimedPeaks time_fused_search(int /*card*/, std::span<const Vec3> /*vectors*/,
                             const HistogramLayout& /*layout*/) {
  throw std::runtime_error(no_cuda);
}

}  // namespace braggd::gpu
