// `braggd merge`: scales, merges and finishes unmerged intensities.
#include <filesystem>
#include <vector>

#include "daemon/commands/commands.hpp"
#include "daemon/reduction/merge.hpp"

namespace braggd {

int run_merge(const Options& options) {
  std::vector<MergeInput> inputs;
  for (const std::filesystem::path& path : options.files) inputs.push_back({path, path});
  return merge_inputs(inputs, options);
}

}  // namespace braggd
