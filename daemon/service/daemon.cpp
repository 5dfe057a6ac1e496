#include "daemon/service/daemon.hpp"

#include <spdlog/spdlog.h>

#include <malloc.h>
#include <boost/asio/io_context.hpp>

#include "daemon/http/daemon_routes.hpp"
#include "daemon/http/result_routes.hpp"
#include "daemon/options/devices.hpp"
#include "daemon/reduction/writable_folder.hpp"
#include "daemon/service/end_command.hpp"
#include "daemon/service/service.hpp"
#include "ingest/files/allowed_folders.hpp"
#include "ingest/files/hdf5_threads.hpp"
#include "ingest/files/named_files.hpp"
#include "ingest/files/reference_file.hpp"
#include "ingest/stream/receiver.hpp"
#include "metrics/metrics.hpp"
#include "output/group_folders.hpp"
#include "output/publisher.hpp"
#include "output/reporter.hpp"
#include "output/scratch_store.hpp"
#include "pipeline/pipeline.hpp"

namespace braggd {
namespace {

/// How long the queued frames may take once the daemon is told to stop.
constexpr Seconds shutdown_grace{5};

PipelineOptions pipeline_options(const Options& options, Analyse analyse) {
  return {.settings = options.settings,
          .sources = static_cast<int>(options.sources.size()),
          .overload = options.overload == "wait" ? Overload::wait : Overload::shed,
          .queue_bytes = options.queue_mb << 20,
          .idle_timeout = Seconds(options.idle_timeout_s),
          .reduction = {.cache_bytes = options.cache_mb << 20,
                        .live = true,
                        .make_store = make_scratch_store,
                        .read_reference =
                            [allowed = AllowedFolders(options.allowed_folders)](const std::string& path) {
                              return read_reference(allowed.file(path));
                            },
                        .archive = options.output.empty()
                                       ? nullptr
                                       : make_group_archive(options.output, Seconds(options.disk_timeout_s)),
                        .group_lifetime = options.group_lifetime()},
          .analyse = std::move(analyse),
          .stuck_timeout = Seconds(options.stuck_timeout_s),
          .preview_bytes = options.preview_mb << 20};
}

ReceiverOptions receiver_options(const Options& options) {
  return {.sources = options.sources,
          .inlet = {.subscribe = options.subscribe, .max_message_bytes = options.max_message_mb << 20},
          .channel = options.channel,
          .forward = options.forward,
          .forward_queue_bytes = options.queue_mb << 20,
          // With `--overload wait`, a source is held up on purpose, so it never counts as stuck.
          .stuck_timeout = options.overload == "wait" ? Seconds::max() : Seconds(options.stuck_timeout_s)};
}

OutputOptions output_options(const Options& options) {
  if (!options.output.empty()) hdf5::require_thread_safety();
  return {.folder = options.output,
          .folder_for_each_series = true,
          .limits = {.queue_bytes = options.write_queue_mb << 20,
                     .waits = options.overload == "wait",
                     .stall = Seconds(options.disk_timeout_s)}};
}

/// The daemon starts even so, since its decisions need no files, and the disk may come back.
void warn_unless_writable(const std::filesystem::path& output) {
  constexpr Seconds for_a_live_disk{1};
  WriteQueue queue({});
  queue.post(0, [output] { require_writable(output); });
  queue.wait(for_a_live_disk);
  if (!queue.failure().empty()) spdlog::error("series will have no files: {}", queue.failure());
}

std::vector<SeriesObserver*> without_null(std::vector<SeriesObserver*> observers) {
  std::erase(observers, nullptr);
  return observers;
}

}  // namespace

/// The daemon's components, declared in the order in which they start. The receiver is last, so that no frame
/// arrives before everything else is ready.
struct Daemon::Parts {
  Parts(const Options& options, SeriesObserver* also_tell, std::vector<Worker> given, Analyse analyse)
      : forwards(!options.forward.empty()),
        allowed(options.allowed_folders),
        service(io, std::bind_front(&Parts::examine, this), reloader(options.reread_settings)),
        publisher(options.publish),
        history(make_scratch_store, options.output),
        end_command(make_end_command(options)),
        reporter(output_options(options), std::bind_front(&Parts::publish, this)),
        workers(given.empty() ? make_workers(options.compute, Lifetime::long_lived) : std::move(given)),
        // The metrics observe first, so that they already count any result that a subscriber has received.
        pipeline(pipeline_options(options, std::move(analyse)), workers,
                 without_null({&metrics, &reporter, &history, also_tell})),
        router(routes(options)),
        http(io, options.http, std::bind_front(&Router::answer, &router),
             std::bind_front(&Router::is_bulky, &router)),
        receiver(receiver_options(options), std::bind_front(&Parts::accept, this)) {}

  /// The receiver does not exist yet, but it does before the first request is answered.
  Router routes(const Options& options) {
    Router all({options.token, options.read_token});
    add_status_routes(all, pipeline, receiver, metrics, events);
    add_control_routes(all, pipeline, history, allowed);
    add_result_routes(all, history);
    add_image_routes(all, history, &pipeline, allowed);
    return all;
  }

  std::unique_ptr<EndCommand> make_end_command(const Options& options) {
    if (options.on_end.empty()) return nullptr;
    return std::make_unique<EndCommand>(options.on_end, Seconds(options.on_end_timeout_s),
                                        std::bind_front(&Metrics::count_on_end, &metrics));
  }

  void accept(int source, DetectorMessage message) {
    if (auto* header = std::get_if<SeriesHeader>(&message.content)) read_named_files(*header, allowed);
    pipeline.accept(source, std::move(message));
  }

  /// Sends a message to the subscribers. The history gets it first, so that a subscriber can at once ask the
  /// API about it.
  void publish(const Message& message) {
    if (message.advice != nullptr) metrics.count_advice(*message.advice);
    if (message.totals != nullptr)
      metrics.take_summary(message.series, *message.totals, message.type == "end");
    history.add(message);
    publisher.publish(message.type, message.json);
    events.publish(message.type, message.json);
    if (end_command && message.type == "end") end_command->start_for_series(message.json);
  }

  Service::Reload reloader(const std::function<Settings()>& reread) {
    if (!reread) return {};
    return [this, reread] {
      pipeline.set_defaults(reread());
      spdlog::info("the settings are reloaded, for later series");
    };
  }

  Health examine() {
    const PipelineStatus status = pipeline.status();
    exit_if_gpus_failed(status);
    // Returns free memory to the system once after each burst of work. The allocator would otherwise keep
    // every thread's peak.
    if (status.open_series == 0 &&
        std::exchange(bytes_when_idle, status.received_bytes) != status.received_bytes)
      malloc_trim(0);
    return health_of(receiver.status(), status);
  }

  /// Exits, to be restarted, once every GPU has failed. A restart loses the messages in flight, so the daemon
  /// waits until no series is open. It waits for at most a minute, unless it forwards messages to the
  /// facility's writer. A hung driver ends the process at once, with the same exception.
  void exit_if_gpus_failed(const PipelineStatus& status) {
    if (status.wedged && !forwards) {
      spdlog::critical(
          "a GPU's driver does not let go, so nothing can be finished; exiting, to be restarted");
      std::quick_exit(1);
    }
    constexpr Seconds longest_wait{60};  // lets a short series finish on the CPU
    if (!status.all_retired()) return;
    without_gpu_since = without_gpu_since.value_or(Clock::now());
    if (status.open_series == 0 || (!forwards && Clock::now() - *without_gpu_since > longest_wait)) {
      spdlog::critical("no GPU is left; exiting, to be restarted");
      io.stop();
    }
  }

  bool forwards;
  AllowedFolders allowed;
  std::optional<Clock::time_point> without_gpu_since;
  std::int64_t bytes_when_idle{};  // the bytes received so far, when memory was last trimmed
  boost::asio::io_context io;
  Service service;
  Publisher publisher;
  EventHub events;
  History history;
  Metrics metrics;
  std::unique_ptr<EndCommand> end_command;  // null without --on-end
  Reporter reporter;
  std::vector<Worker> workers;
  Pipeline pipeline;
  Router router;
  HttpServer http;
  Receiver receiver;
};

Daemon::Daemon(const Options& options, SeriesObserver* also_tell, std::vector<Worker> workers,
               Analyse analyse)
    : parts_(std::make_unique<Parts>(options, also_tell, std::move(workers), std::move(analyse))) {
  if (!options.output.empty()) warn_unless_writable(options.output);
  spdlog::info("ready: results on {}, web page and metrics on http://{}/", publish_endpoint(),
               http_address());
}

// A source's thread may be waiting for room in the queue, and must be released before it can be joined.
Daemon::~Daemon() {
  parts_->pipeline.shut_down(Seconds(0));
  parts_->http.finish();
}

int Daemon::run() {
  parts_->service.run();
  parts_->receiver.finish();
  parts_->pipeline.shut_down(shutdown_grace);
  return parts_->without_gpu_since ? 1 : 0;
}

void Daemon::set_next_series(const Settings& settings) {
  parts_->pipeline.set_next_series(
      {.user = {settings}, .text = "{}", .expiry = Clock::now() + next_series_lifetime});
}

void Daemon::stop() { parts_->io.stop(); }
const std::string& Daemon::publish_endpoint() const { return parts_->publisher.endpoint(); }
const std::string& Daemon::http_address() const { return parts_->http.address(); }

}  // namespace braggd
