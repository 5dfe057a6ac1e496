#include "daemon/service/logging.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>
#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>

namespace braggd {
namespace {

/// JOURNAL_STREAM is inherited even when standard error is redirected, so its device and inode numbers must
/// be compared with standard error's. See systemd.exec(5).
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
    constexpr std::string_view by_level = "7764322";  // the syslog priority of each level, from trace to off
    line.push_back(by_level.at(message.level));
  }
  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<SyslogPriority>();
  }
};

/// Escapes control characters. Messages quote text from detectors and files, which could otherwise forge a
/// log line or send commands to a terminal.
class EscapedMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    constexpr std::size_t longest = 2000;  // bytes; keeps quoted input from flooding the log
    const std::string_view whole(message.payload.data(), message.payload.size());
    const std::string quoted = fmt::format("{:?}", whole.substr(0, longest));
    line.append(boost::replace_all_copy(quoted.substr(1, quoted.size() - 2), "\\\"", "\""));
    if (whole.size() > longest) line.append(fmt::format("... ({} bytes in all)", whole.size()));
  }
  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<EscapedMessage>();
  }
};

}  // namespace

void set_up_logging() {
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<SyslogPriority>('*').add_flag<EscapedMessage>('~');
  formatter->set_pattern(logs_to_journal() ? "<%*>%~" : "%Y-%m-%d %T.%e %^%l%$: %~");
  spdlog::set_default_logger(spdlog::stderr_color_mt("braggd"));
  spdlog::set_formatter(std::move(formatter));
}

}  // namespace braggd
