#include "output/series_writer.hpp"

#include <H5Cpp.h>
#include <atomic>

#include "output/group_folders.hpp"
#include "output/series_files.hpp"

namespace braggd {
namespace {

/// The `start` message names the folder, so it waits for the folder. No other message is sent meanwhile, so
/// the wait is short.
constexpr Seconds folder_timeout{1};

}  // namespace

struct SeriesWriter::OnDisk {
  std::string folder;
  std::atomic<bool> has_folder{};
  std::filesystem::path group_folder;
  std::optional<SeriesFiles> files;  // used only by the queue's thread

  void give_up() {
    H5::Exception::dontPrint();
    if (files) failure_of([&] { files->give_up(); });
    files.reset();
  }
};

template <class Write>
void SeriesWriter::post(std::size_t bytes, Write write) {
  queue_.post(static_cast<std::int64_t>(bytes), [disk = disk_, write = std::move(write)]() mutable {
    H5::Exception::dontPrint();  // this is set per thread, and the queue's thread may be new
    write(disk->files);
  });
}

SeriesWriter::SeriesWriter(const OutputOptions& options, const SeriesInfo& series)
    : disk_(std::make_shared<OnDisk>()), queue_(options.limits, [disk = disk_] { disk->give_up(); }) {
  queue_.post(0, [disk = disk_, options, series] {
    constexpr int max_stuck_threads = 16;  // a dead disk would otherwise cost one more thread for each series
    if (WriteQueue::left_behind() >= max_stuck_threads)
      throw std::runtime_error("the disk has not answered earlier series");
    const bool is_new = options.folder_for_each_series && !series.settings.results_folder;
    disk->folder = std::filesystem::absolute(
        is_new ? make_series_folder(options.folder, series)
               : std::filesystem::path(series.settings.results_folder.value_or(options.folder)));
    if (series.settings.group) disk->group_folder = group_folder(options.folder, *series.settings.group);
    disk->has_folder = true;
  });
  queue_.wait(folder_timeout);
  post(0, [disk = disk_, series](std::optional<SeriesFiles>& files) { files.emplace(disk->folder, series); });
}

std::optional<std::string> SeriesWriter::folder() const {
  return disk_->has_folder ? std::optional(disk_->folder) : std::nullopt;
}

void SeriesWriter::add_frame(FrameResult frame, std::string line) {
  // These reflections are dropped to save memory. The files take theirs from the series' reduction.
  for (IndexedCrystal& crystal : frame.crystals) crystal.reflections = std::vector<Reflection>();
  const std::size_t bytes = sizeof frame + frame.spots.size() * sizeof(Spot) +
                            frame.radial_profile.intensities.size() * sizeof(float) + 2 * line.size();
  post(bytes, [frame = std::move(frame), line = std::move(line)](auto& files) mutable {
    files->add_frame(std::move(frame), std::move(line));
  });
}

void SeriesWriter::add_reflections(const SweepReflections& reflections) {
  post(reflections->size() * sizeof(SweepReflection),
       [reflections](auto& files) { files->add_reflections(*reflections); });
}

void SeriesWriter::add_reduced(const SeriesReduced& reduced) {
  post(0, [reduced](auto& files) { files->add_reduced(reduced); });
}

void SeriesWriter::flush() {
  post(0, [](auto& files) { files->flush(); });
}

void SeriesWriter::discard() {
  post(0, [](auto& files) {
    files->discard();
    files.reset();
  });
  queue_.wait(folder_timeout);
}

void SeriesWriter::finish(const SeriesTotals& totals) {
  post(0, [totals](auto& files) { files->finish(totals); });
  queue_.wait();
}

void SeriesWriter::write_summary(const Json& summary) {
  post(0, [summary, disk = disk_](auto& files) {
    files->summarise(summary);
    if (files->is_groups_result()) publish_to_group(disk->folder, disk->group_folder);
    files.reset();
  });
  queue_.wait();
}

}  // namespace braggd
