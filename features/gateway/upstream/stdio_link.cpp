#include <fmt/core.h>

#include <future>

#include "base/offloader.hpp"
#include "features/gateway/upstream/link.hpp"
#include "transport/line_pump.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds longest_turn{2};
constexpr std::size_t bytes_like_a_message = 16 * kib;

/// A server that is behind by more than this is sent requests, and only this much else.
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

/// One process and its pipes. They are served on the loop, since waking a thread would cost more
/// than a small reply does.
class stdio_link final : public upstream_link {
 public:
  stdio_link(const launch& command, const link_means& means, std::shared_ptr<link_inbox> inbox)
      : means_(means), inbox_(std::move(inbox)) {
    on_thread([&keeper = means_.keeper,
               command] { return std::make_shared<os::piped_command>(keeper, command, true); },
              [this](std::shared_ptr<os::piped_command> started) { connect(std::move(started)); });
  }

  void send(const json& message, http::header_list /*headers*/) override {
    if (!lines_) return early_.push_back(message);
    const auto line = to_line(message);
    const bool is_request = message.contains("id") && message.contains("method");
    if (lines_->unsent_bytes() > max_unsent_bytes)
      return inbox_->add(link_ending{"it does not read its input"});
    if (lines_->unsent_bytes() <= max_unsent_notice_bytes) notice_bytes_ = 0;
    if (!is_request && notice_bytes_ > max_unsent_notice_bytes) return;
    if (!is_request) notice_bytes_ += line.size();
    lines_->send(line);
  }

  void cancel(std::int64_t id, mcp::era /*era*/) override { send(cancellation_of(id), {}); }

  void watch(const std::optional<json>& listen_request, http::header_list /*headers*/) override {
    if (listen_request) send(*listen_request, {});
  }

  std::vector<blocked_access> refusals() override {
    if (!process_) return {};
    while_alive([this] { read_news(); })();
    return process_->blocked;
  }

  std::size_t known_refusals() const override { return process_ ? process_->blocked.size() : 0; }

 private:
  /// Whatever is under way is dropped with this object.
  template <class Step>
  std::function<void()> while_alive(Step step) {
    return [alive = std::weak_ptr{alive_}, inbox = inbox_, step = std::move(step)] {
      try {
        if (!alive.expired()) step();
      } catch (const std::exception& error) {
        inbox->add(link_ending{error.what()});
      }
    };
  }

  template <class Work, class Next>
  void on_thread(Work work, Next next) {
    background_.run(std::move(work), [inbox = inbox_, next](auto outcome) {
      try {
        next(outcome.get());
      } catch (const std::exception& error) {
        inbox->add(link_ending{error.what()});
      }
    });
  }

  void connect(std::shared_ptr<os::piped_command> started) {
    process_ = std::move(started);
    lines_.emplace(means_.loop, std::move(process_->output), std::move(process_->input),
                   max_upstream_message_bytes, while_alive([this] { note_change(); }));
    for (const auto& message : std::exchange(early_, {})) send(message, {});
    await_news();
    proceed();
  }

  void note_change() {
    if (!awaits_input_) return;
    proceed();
  }

  void proceed() {
    awaits_input_ = false;
    if (lines_->has_ended()) return end_once_reported();
    for (const auto began = steady_clock::now();;) {
      if (const auto pause = inbox_->pause_due()) {
        waiting_ = means_.loop.after(*pause, while_alive([this] { proceed(); }));
        return;
      }
      // On a slow machine a flood never reaches the rate at which it is paused.
      if (steady_clock::now() - began > longest_turn)
        return means_.loop.post_after_polling(while_alive([this] { proceed(); }));
      const auto bytes = lines_->unread_bytes();
      auto line = lines_->take_line();
      if (!line) {
        inbox_->note_unasked(bytes / bytes_like_a_message);  // A line may never end.
        awaits_input_ = true;
        return;
      }
      if (line->text.size() > small_message_bytes) return decode_off_loop(std::move(*line));
      inbox_->add(mcp::decode_from_server(*line));
    }
  }

  void decode_off_loop(mcp::frame line) {
    on_thread([line = std::move(line)] { return mcp::decode_from_server(line); },
              [this](mcp::server_message message) {
                inbox_->add(std::move(message));
                proceed();
              });
  }

  void await_news() {
    news_ = means_.loop.when_readable(os::duplicate(process_->report_fd()), while_alive([this] {
                                        read_news();
                                        if (!process_->has_ended) await_news();
                                      }));
  }

  void read_news() {
    if (process_->has_ended) return;
    process_->read_news();
    if (is_read_out_) end_once_reported();
  }

  void end_once_reported() {
    is_read_out_ = true;
    if (process_->has_ended) inbox_->add(ending_of(process_->report));
  }

  const link_means means_;
  const std::shared_ptr<link_inbox> inbox_;
  const std::shared_ptr<void> alive_ = std::make_shared<bool>();
  os::offloader background_{means_.loop, means_.threads};
  std::vector<json> early_;  // Sent before the process had started.
  std::shared_ptr<os::piped_command> process_;
  std::optional<line_pump> lines_;
  os::subscription waiting_;
  os::subscription news_;
  bool is_read_out_ = false;
  std::size_t notice_bytes_ = 0;  // Since the server fell behind.
  bool awaits_input_ = false;     // And not the end of a pause, a thread or the report.
};

}  // namespace

std::unique_ptr<upstream_link> link_to(const launch& command, const link_means& means,
                                       std::shared_ptr<link_inbox> inbox) {
  return std::make_unique<stdio_link>(command, means, std::move(inbox));
}

}  // namespace bulkhead
