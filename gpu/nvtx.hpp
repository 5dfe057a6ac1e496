#pragma once

#include <nvtx3/nvToolsExt.h>

namespace braggd::gpu {

/// Names a stage in Nsight's timeline, for as long as it lives.
class StageRange {
 public:
  explicit StageRange(const char* name) { nvtxRangePushA(name); }
  StageRange(const StageRange&) = delete;
  StageRange& operator=(const StageRange&) = delete;
  ~StageRange() { nvtxRangePop(); }
};

}  // namespace braggd::gpu
