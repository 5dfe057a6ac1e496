#include "daemon/reduction/file_processor.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <functional>

#include "daemon/options/devices.hpp"
#include "ingest/files/follower.hpp"
#include "ingest/files/hdf5_threads.hpp"
#include "ingest/files/open_series.hpp"
#include "output/group_folders.hpp"
#include "output/scratch_store.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

PipelineOptions file_pipeline_options(const Options& options, std::span<const Worker> workers) {
  // Files can wait, so only a few batches are read ahead for each lane. More would only claim fresh memory,
  // and the system takes longer to clear that than to read into it.
  constexpr int batches_ahead = 3, least_batch = 4;
  std::int64_t frames_ahead = 0;
  for (const Worker& worker : workers)
    frames_ahead += batches_ahead * std::max(worker.batch_frames, least_batch) * std::ssize(worker.lanes);
  if (!options.output.empty()) hdf5::require_thread_safety();
  if (options.settings.group && options.output.empty())
    spdlog::warn("--group has no effect without --output, where the group is kept");
  return {
      .settings = options.settings,
      .queue_bytes = options.queue_mb << 20,
      // Files that are being followed are read at once, since their writer may be waiting for HDF5's lock.
      .queue_frames = options.follow ? max_series_frames : frames_ahead,
      .reduction = {
          .cache_bytes = options.cache_mb << 20,
          .live = false,
          .make_store = make_scratch_store,
          .archive = options.output.empty() ? nullptr : make_group_archive(options.output, Seconds::max()),
          .group_lifetime = options.group_lifetime()}};
}

}  // namespace

std::unique_ptr<StoredSeries> open_job(const FileJob& job, const Options& options) {
  std::unique_ptr<StoredSeries> series =
      open_series(job.files, overlay(options.settings, job.settings).layout.get());
  if (job.wanted && job.wanted->first >= series->frames_recorded())
    throw InputError(fmt::format("{}: it has only {} frames, so none is in --frame-range",
                                 job.files.front().string(), series->frames_recorded()));
  return series;
}

FileProcessor::FileProcessor(const Options& options, SeriesObserver* also_tell)
    : options_(options),
      workers_(make_workers(options.compute)),
      reporter_({options.output}, std::bind_front(&FileProcessor::note_message, this)),
      pipeline_(file_pipeline_options(options, workers_), workers_,
                also_tell != nullptr ? std::vector<SeriesObserver*>{&reporter_, also_tell}
                                     : std::vector<SeriesObserver*>{&reporter_}) {}

void FileProcessor::note_message(const Message& message) {
  if (message.type != "end") return;
  const std::scoped_lock lock(mutex_);
  --unfinished_;
  last_totals_ = *message.totals;
  ended_.notify_all();
}

MessageSink FileProcessor::sink_for(const FileJob& job, std::vector<ImageFile> image_files) {
  Settings settings = job.settings;
  if (job.files.size() == 1)
    settings.image_file =
        std::filesystem::weakly_canonical(std::filesystem::absolute(job.files.front()).parent_path()) /
        job.files.front().filename();
  settings.image_files = std::make_shared<const std::vector<ImageFile>>(std::move(image_files));
  if (!job.folder.empty()) settings.results_folder = job.folder;
  return [this, settings](DetectorMessage message) {
    if (auto* header = std::get_if<SeriesHeader>(&message.content)) {
      header->take({settings});
      std::unique_lock lock(mutex_);
      ended_.wait(lock, [&] { return std::cmp_less(unfinished_, FrameCaches::max_caches); });
      ++unfinished_;
    }
    pipeline_.accept(/*source=*/0, std::move(message));
  };
}

void FileProcessor::play(const FileJob& job, const StoredSeries& series) {
  // A GPU's lane must copy a frame into pinned memory anyway, so it may as well read the frame there.
  const bool on_gpus =
      std::ranges::all_of(workers_, [](const Worker& each) { return each.health != nullptr; });
  braggd::play(series,
               {.threads = options_.compute.threads,
                .form = on_gpus ? FrameForm::unread : FrameForm::as_stored,
                .wanted = job.wanted.value_or(WantedFrames{})},
               sink_for(job, series.image_files()));
}

void FileProcessor::follow(const FileJob& job) {
  // The data files are not known yet, so other programs are sent to the master.
  const ImageFile master{std::filesystem::absolute(job.files.front()), 0, "/entry/data/data", 3};
  braggd::follow(job.files.front(), job.wanted.value_or(WantedFrames{}), Seconds(options_.idle_timeout_s),
                 sink_for(job, {master}));
}

}  // namespace braggd
