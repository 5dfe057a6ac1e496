#include "daemon/service/logging.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cstdlib>

namespace braggd {
namespace {

/// The variable is inherited even where standard error is redirected, so it names the stream
/// (systemd.exec(5)).
bool logs_to_journal() {
  const char* const journal = std::getenv("JOURNAL_STREAM");
  struct stat stream {};
  return journal != nullptr && fstat(STDERR_FILENO, &stream) == 0 &&
         journal == fmt::format("{}:{}", stream.st_dev, stream.st_ino);
}

class SyslogPriority final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    constexpr std::string_view by_level = "7764322";  // from trace to off
    line.push_back(by_level.at(message.level));
  }
  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<SyslogPriority>();
  }
};

}  // namespace

void set_up_logging() {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<SyslogPriority>('*').set_pattern(logs_to_journal() ? "<%*>%v"
                                                                         : "%Y-%m-%d %T.%e %^%l%$: %v");
  spdlog::set_default_logger(spdlog::stderr_color_mt("braggd"));
  spdlog::set_formatter(std::move(formatter));
}

}  // namespace braggd
