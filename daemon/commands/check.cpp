// `braggd check`: tests a configuration's devices, folders, ports and sources.
#include <fmt/format.h>
#include <unistd.h>
#include <boost/asio/io_context.hpp>
#include <regex>

#include "daemon/commands/commands.hpp"
#include "daemon/http/server.hpp"
#include "daemon/options/devices.hpp"
#include "daemon/reduction/writable_folder.hpp"
#include "gpu/worker.hpp"
#include "ingest/files/hdf5_threads.hpp"
#include "ingest/stream/probe.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

struct Finding {
  std::string text;
  bool is_note{};  // the configuration would work, but perhaps not as the user intends
};

class Checklist {
 public:
  /// Runs one test and prints its line. `test` returns what it found, or throws an error that says what to
  /// do.
  void check(const char* what, const std::function<Finding()>& test) try {
    const Finding finding = test();
    print(finding.is_note ? "note" : "ok", what, finding.text);
  } catch (const std::exception& error) {
    print("FAIL", what, error.what());
    failed_ = true;
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  static void print(const char* verdict, const char* what, const std::string& text) {
    fmt::print("{:<5} {:<14} {}\n", verdict, what, text);
    std::fflush(stdout);
  }

  bool failed_{};
};

/// Starting a worker runs every kernel once, so this tests the devices themselves.
Finding try_devices(DeviceOptions options) {
  if (const gpu::Gpus gpus = gpu::find_gpus();
      gpus.count == 0 && options.devices == DeviceOptions{}.devices) {
    return {.text = "the CPU would do all the work, since " + gpus.unavailable_reason +
                    ". For a GPU, install NVIDIA's driver and cuFFT for CUDA 13; else set --device cpu",
            .is_note = true};
  }
  options.threads = 1;  // each thread takes GPU memory, which a running daemon may need
  std::string names;
  for (const Worker& worker : make_workers(options)) names += (names.empty() ? "" : ", ") + worker.name;
  return {"a worker starts on " + names};
}

Finding try_folder(const std::filesystem::path& folder, const char* setting) {
  constexpr int ample_gb = 5;  // a rough guide to the room that a long series' files need
  const double free_gb = static_cast<double>(require_writable(folder, setting)) / 1e9;
  const bool is_tight = free_gb < ample_gb;
  return {
      fmt::format("{} can be written, and has {:.1f} GB free{}", std::filesystem::absolute(folder).string(),
                  free_gb, is_tight ? "; a long series needs more" : ""),
      is_tight};
}

Finding try_output(const std::filesystem::path& folder) {
  if (folder.empty()) return {.text = "no files would be written; set --output", .is_note = true};
  hdf5::require_thread_safety();
  Finding found = try_folder(folder, "--output");
  if (!std::regex_match(folder.string(), std::regex("/(tmp|var/tmp|home|root)(/.*)?"))) return found;
  return {.text = found.text + "; but the systemd unit can keep no files there, so give it a data disk",
          .is_note = true};
}

Finding try_program(const std::string& program) {
  if (program.find('/') == std::string::npos)
    return {.text = program + " will be looked for in PATH; a full path is safer", .is_note = true};
  if (access(program.c_str(), X_OK) != 0)
    throw InputError(program + " cannot be run; give one executable file, with no arguments");
  return {program + " can be run"};
}

void check_folders(Checklist& list, const Options& options) {
  list.check("output", [&] { return try_output(options.output); });
  list.check("scratch", [] {
    std::error_code error;
    const std::filesystem::path scratch = std::filesystem::temp_directory_path(error);
    if (error) throw InputError("TMPDIR: " + error.message() + "; set it to a folder on a local disk");
    return try_folder(scratch, "TMPDIR");
  });
}

void check_ports(Checklist& list, const Options& options, bool is_relay) {
  BindProbe probe;
  const auto check_socket = [&](const char* option, zmq::socket_type type, const std::string& endpoint) {
    // The line's label is the option without its "--".
    list.check(option + 2, [&] {
      probe.try_to_bind(type, endpoint, option);
      return Finding{endpoint + " is free"};
    });
  };
  check_socket(is_relay ? "--tee" : "--publish", zmq::socket_type::pub,
               is_relay ? options.tee : options.publish);
  if (!options.forward.empty()) check_socket("--forward", zmq::socket_type::push, options.forward);
  list.check("http", [&] {
    boost::asio::io_context io;
    const bool as_usual = is_relay && options.http == Options{}.http;
    return Finding{HttpServer(io, as_usual ? relay_http : options.http, {}).address() + " is free"};
  });
}

}  // namespace

int run_check(const Options& options) {
  const bool is_relay = !options.tee.empty();
  (is_relay ? require_relay_options : require_serve_options)(options);
  Checklist list;
  list.check("configuration", [&] { return Finding{is_relay ? "it suits relay" : "it suits serve"}; });
  if (options.config_only) return 0;
  if (!is_relay) {
    list.check("cards", [&] { return try_devices(options.compute); });
    check_folders(list, options);
    if (!options.on_end.empty()) list.check("on-end", [&] { return try_program(options.on_end); });
  }
  check_ports(list, options, is_relay);
  for (const std::string& source : options.sources) {
    list.check("source", [&] {
      probe_source(source);
      return Finding{source + " is there" +
                     (options.subscribe ? "" : "; make sure that no other PULL client reads it")};
    });
  }
  return list.failed() ? 1 : 0;
}

}  // namespace braggd
