#include <fmt/core.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/write.hpp>
#include <future>

#include "features/gateway/upstream/link.hpp"
#include "messages/line_framer.hpp"

namespace bulkhead {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr std::chrono::microseconds quick_reply{400};
constexpr milliseconds longest_turn{2};
constexpr std::size_t bytes_like_a_message = 16 * kib;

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

/// One process and its pipes. They are served on the loop, since waking a thread would cost more
/// than a small reply does.
class pump : public std::enable_shared_from_this<pump> {
 public:
  pump(const link_means& means, std::shared_ptr<link_inbox> inbox)
      : means_(means),
        inbox_(std::move(inbox)),
        input_(means.loop.context()),
        output_(means.loop.context()) {}

  void start(const launch& command) {
    on_thread([&keeper = means_.keeper,
               command] { return std::make_shared<os::piped_command>(keeper, command); },
              [this](std::shared_ptr<os::piped_command> started) {
                process_ = std::move(started);
                input_.assign(process_->input.release());
                output_.assign(process_->output.release());
                write();
                read();
              });
  }

  void send(std::string_view line, bool is_request) {
    if (unsent_.size() > max_unsent_bytes)
      return inbox_->add(link_ending{"it does not read its input"});
    if (!is_request && unsent_.size() > max_unsent_notice_bytes) return;
    unsent_.append(line).append("\n");
    write();
    if (is_request && !std::exchange(asked_at_, steady_clock::now()) && was_quick_) stay_awake();
  }

 private:
  /// Whatever is under way is dropped with this object.
  template <class Step>
  auto while_alive(Step step) {
    return [weak = weak_from_this(), step = std::move(step)](auto&&... arguments) {
      const auto self = weak.lock();
      try {
        if (self) step(std::forward<decltype(arguments)>(arguments)...);
      } catch (const std::exception& error) {
        self->inbox_->add(link_ending{error.what()});
      }
    };
  }

  template <class Work, class Next>
  void on_thread(Work work, Next next) {
    const auto task =
        std::make_shared<std::packaged_task<std::invoke_result_t<Work>()>>(std::move(work));
    means_.threads.run([&loop = means_.loop, task,
                        then = while_alive([task, next] { next(task->get_future().get()); })] {
      (*task)();
      loop.post(then);
    });
  }

  void write() {
    if (sending_ || unsent_.empty() || !process_) return;
    sending_ = std::make_shared<std::string>(std::exchange(unsent_, {}));
    asio::async_write(input_, asio::buffer(*sending_),
                      while_alive([this, kept = sending_](const error_code&, std::size_t) {
                        sending_.reset();
                        write();
                      }));
  }

  /// Going to sleep and being woken takes about as long as a quick server does. The loop goes on
  /// serving all else meanwhile.
  void stay_awake() {
    if (!asked_at_ || steady_clock::now() - *asked_at_ > quick_reply) return;
    std::this_thread::yield();
    means_.loop.post_after_polling(while_alive([this] { stay_awake(); }));
  }

  void read() {
    output_.async_read_some(
        asio::buffer(*buffer_),
        while_alive([this, kept = buffer_](const error_code& error, std::size_t size) {
          if (error) return await_report();
          if (asked_at_)
            was_quick_ = steady_clock::now() - *std::exchange(asked_at_, {}) < 2 * quick_reply;
          unread_ = {kept->data(), size};
          proceed();
        }));
  }

  void proceed() {
    for (const auto began = steady_clock::now();;) {
      if (const auto pause = inbox_->pause_due()) {
        waiting_ = means_.loop.after(*pause, while_alive([this] { proceed(); }));
        return;
      }
      if (unread_.empty()) return read();
      // On a slow machine a flood never reaches the rate at which it is paused.
      if (steady_clock::now() - began > longest_turn)
        return means_.loop.post_after_polling(while_alive([this] { proceed(); }));
      const auto bytes = unread_.size();
      auto line = framer_.take(unread_);
      if (!line) {
        inbox_->note_unasked(bytes / bytes_like_a_message);  // A line may never end.
      } else if (line->text.size() <= small_message_bytes) {
        inbox_->add(mcp::decode_from_server(*line));
      } else {
        return on_thread([whole = std::move(*line)] { return mcp::decode_from_server(whole); },
                         [this](mcp::server_message message) {
                           inbox_->add(std::move(message));
                           proceed();
                         });
      }
    }
  }

  void await_report() {
    waiting_ = means_.loop.when_readable(os::duplicate(process_->report_fd()), while_alive([this] {
                                           inbox_->add(ending_of(process_->read_report()));
                                         }));
  }

  const link_means means_;
  const std::shared_ptr<link_inbox> inbox_;
  std::shared_ptr<os::piped_command> process_;
  asio::posix::stream_descriptor input_;
  asio::posix::stream_descriptor output_;
  os::subscription waiting_;
  std::optional<steady_clock::time_point> asked_at_;  // Until it next says something.
  bool was_quick_ = false;

  std::string unsent_;
  std::shared_ptr<std::string> sending_;
  std::shared_ptr<std::array<char, 64 * kib>> buffer_ =
      std::make_shared<std::array<char, 64 * kib>>();
  std::string_view unread_;
  line_framer framer_{max_upstream_message_bytes};
};

class stdio_link final : public upstream_link {
 public:
  explicit stdio_link(std::shared_ptr<pump> started) : pump_(std::move(started)) {}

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

std::unique_ptr<upstream_link> link_to(const launch& command, const link_means& means,
                                       std::shared_ptr<link_inbox> inbox) {
  auto made = std::make_shared<pump>(means, std::move(inbox));
  made->start(command);
  return std::make_unique<stdio_link>(std::move(made));
}

}  // namespace bulkhead
