// `braggd export`: writes a rotation's results for XDS or DIALS.
#include "daemon/commands/commands.hpp"
#include "daemon/reduction/writable_folder.hpp"
#include "daemon/terminal/terminal.hpp"
#include "ingest/files/results_folder.hpp"
#include "output/dials_export.hpp"
#include "output/xds_export.hpp"

namespace braggd {

int run_export(const Options& options) {
  const IntegratedSeries series = read_results_folder(options.files.front());
  const std::filesystem::path folder = options.output.empty() ? options.files.front() : options.output;
  require_writable(folder);
  std::filesystem::create_directories(folder);
  const auto write = options.export_format == "xds" ? export_to_xds : export_to_dials;
  for (const std::filesystem::path& path : write(series, folder)) print_row("Written", path.string());
  return 0;
}

}  // namespace braggd
