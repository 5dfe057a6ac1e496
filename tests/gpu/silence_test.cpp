#include <future>

#include "gpu/runtime/stream.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

TEST_CASE("a stream that falls silent is given up", "[gpu]") {
  NEEDS_A_GPU();
  std::promise<void> released;
  std::future<void> release = released.get_future();
  const gpu::Stream stream(0, Seconds(0.5));
  const auto hold = [](void* future) { static_cast<std::future<void>*>(future)->wait_for(Seconds(5)); };
  BRAGGD_CUDA(cudaLaunchHostFunc(stream.get(), hold, &release));
  CHECK_THROWS_AS(stream.wait(), GpuFailure);
  released.set_value();
  BRAGGD_CUDA(cudaStreamSynchronize(stream.get()));
}

}  // namespace
}  // namespace braggd
