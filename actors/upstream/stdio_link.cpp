#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>

#include "actors/upstream/link.hpp"
#include "messages/line_framer.hpp"

namespace bulkhead {
namespace {

/// Past this, a server that does not read is sent only requests.
constexpr std::size_t max_unsent_notice_bytes = mib;

constexpr std::size_t max_unsent_bytes = 160 * mib;  // More than all open calls can have.

link_ending ending_of(const std::optional<os::attached_report>& report) {
  if (!report) return {"its keeper was killed"};
  const auto& exit = report->exit.value();
  const auto& said = report->err;
  const auto detail =
      said.head.size() == said.total_bytes ? said.head : said.tail.substr(said.tail.find('\n') + 1);
  if (!exit.error.empty()) return {exit.error, detail};
  return {exit.signal ? "it died of " + signal_name(*exit.signal)
                      : fmt::format("it exited with {}", exit.exit_code.value_or(0)),
          detail};
}

/// One process and its pipes, shared by the link and its thread.
class pump {
 public:
  explicit pump(std::shared_ptr<link_inbox> inbox) : inbox_(std::move(inbox)) {}

  void run(const os::keeper_program& keeper, const launch& command) try {
    os::piped_command process{keeper, command};
    {
      const std::lock_guard lock{mutex_};
      input_ = std::move(process.input);
    }
    while (!is_stopped_) {
      std::array sources{
          pollfd{process.output.get(), POLLIN, 0}, pollfd{process.report_fd(), POLLIN, 0},
          pollfd{flush() ? -1 : input_.get(), POLLOUT, 0}, pollfd{bell_.get(), POLLIN, 0}};
      os::checked(TEMP_FAILURE_RETRY(::poll(sources.data(), sources.size(), -1)), "poll");
      if (eventfd_t rings = 0; sources[3].revents != 0) ::eventfd_read(bell_.get(), &rings);
      if (sources[0].revents != 0) {
        read(process.output);  // First, since a server may answer and then exit.
      } else if (sources[1].revents != 0) {
        return inbox_->put(ending_of(process.read_report()));
      }
    }
    inbox_->put(link_ending{"it does not read its input"});  // Or else nobody listens.
  } catch (const std::exception& error) {
    inbox_->put(link_ending{error.what()});
  }

  void send(std::string_view line, bool is_request) {
    {
      const std::lock_guard lock{mutex_};
      if (!is_request && unsent_.size() > max_unsent_notice_bytes) return;
      if (unsent_.size() > max_unsent_bytes) return stop();
      unsent_.append(line).append("\n");
    }
    if (!flush()) ::eventfd_write(bell_.get(), 1);
  }

  void stop() {
    is_stopped_ = true;
    ::eventfd_write(bell_.get(), 1);
  }

 private:
  /// Whether nothing is left.
  bool flush() {
    const std::lock_guard lock{mutex_};
    if (unsent_.empty() || !input_) return unsent_.empty();
    const auto count = ::write(input_.get(), unsent_.data(), unsent_.size());
    if (count >= 0) unsent_.erase(0, static_cast<std::size_t>(count));
    if (count < 0 && errno != EAGAIN) unsent_.clear();
    return unsent_.empty();
  }

  void read(os::descriptor& output) {
    const auto count = ::read(output.get(), buffer_.data(), buffer_.size());
    if (count == 0) output = {};
    if (count <= 0) return;
    for (std::string_view bytes{buffer_.data(), static_cast<std::size_t>(count)}; !bytes.empty();) {
      if (const auto line = framer_.take(bytes)) inbox_->put(mcp::decode_from_server(*line));
    }
  }

  const std::shared_ptr<link_inbox> inbox_;
  const os::descriptor bell_{os::checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
  std::atomic<bool> is_stopped_ = false;
  line_framer framer_{max_upstream_message_bytes};
  std::array<char, 64 * kib> buffer_{};

  std::mutex mutex_;
  os::descriptor input_;
  std::string unsent_;
};

class stdio_link final : public upstream_link {
 public:
  explicit stdio_link(std::shared_ptr<pump> started) : pump_(std::move(started)) {}
  ~stdio_link() override { pump_->stop(); }

  void send(const json& message, http::header_list /*headers*/) override {
    pump_->send(to_line(message), message.contains("id") && message.contains("method"));
  }

  void cancel(std::int64_t id, mcp::era /*era*/) override { send(cancellation_of(id), {}); }

  void watch(const std::optional<json>& listen_request, http::header_list /*headers*/) override {
    if (listen_request) send(*listen_request, {});
  }

 private:
  std::shared_ptr<pump> pump_;
};

}  // namespace

std::unique_ptr<upstream_link> link_to(const launch& command, const os::keeper_program& keeper,
                                       std::shared_ptr<link_inbox> inbox,
                                       os::worker_pool& threads) {
  auto started = std::make_shared<pump>(std::move(inbox));
  threads.run([started, &keeper, command] { started->run(keeper, command); });
  return std::make_unique<stdio_link>(std::move(started));
}

}  // namespace bulkhead
