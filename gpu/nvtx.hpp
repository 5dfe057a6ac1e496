// Labels for NVIDIA's Nsight profiler.
#pragma once

#include <nvtx3/nvToolsExt.h>

namespace braggd::gpu {

/// Labels a stage in Nsight's timeline, from this object's construction to its destruction.
class StageRange {
 public:
  explicit StageRange(const char* name) { nvtxRangePushA(name); }
  StageRange(const StageRange&) = delete;
  StageRange& operator=(const StageRange&) = delete;
  ~StageRange() { nvtxRangePop(); }
};

}  // namespace braggd::gpu
