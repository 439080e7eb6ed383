#include "features/acp/adapter.hpp"

#include <fmt/core.h>

#include "tools/jobs/job_view.hpp"

namespace bulkhead::acp {
namespace {

/// For terminals to die and the last lines to arrive.
constexpr milliseconds closing_patience = os::kill_grace + milliseconds{4000};

class adapter {
 public:
  adapter(const adapter_parts& parts, const launch& agent, stdio_streams streams)
      : loop_(parts.actors.loop),
        grace_(parts.tenant.place.settings.limits.shutdown_grace),
        process_(std::in_place, parts.tenant.place.keeper, agent),
        editor_(loop_, std::move(streams.input), std::move(streams.output), max_event_bytes,
                on_change_),
        agent_(loop_, std::move(process_->output), std::move(process_->input), max_event_bytes,
               on_change_),
        calls_(loop_, parts.client, parts.tenant.tools),
        relay_({loop_, editor_, agent_, calls_, parts.audit, parts.judge, on_change_}),
        signal_(loop_.when_readable(std::move(streams.stop_signals),
                                    [this] {
                                      is_signalled_ = true;
                                      begin_ending("signal");
                                      proceed();
                                    })),
        report_(
            loop_.when_readable(os::duplicate(process_->report_fd()), [this] { note_exit(); })) {}

  adapter_ending run() {
    loop_.post(on_change_);
    loop_.run();
    return ending_;
  }

 private:
  void proceed() {
    relay_.proceed();
    if (editor_.has_ended() || editor_.is_deaf()) begin_ending("editor_gone");
    if (agent_.has_ended() || agent_.is_deaf()) begin_ending("agent_gone");
    if (is_ending_ && is_editor_served()) set_deadline();
    if (process_ || !agent_.has_ended()) return;
    relay_.fail_requests(
        fmt::format("The agent has ended{}.", ending_.trouble ? ": " + *ending_.trouble : ""));
    if (relay_.is_done()) loop_.stop();
  }

  void begin_ending(std::string_view reason) {
    if (std::exchange(is_ending_, true)) return;
    ending_.reason = reason;
    relay_.close();
    kill_ = loop_.after(grace_, [this] {
      if (process_ && ending_.reason == "agent_gone")
        ending_.trouble = "it closed its input or output";
      let_go();
    });
    set_deadline();
  }

  /// Then the ending lasts for as long as messages move.
  bool is_editor_served() const { return !is_signalled_ && !editor_.is_deaf(); }

  /// An editor that has not hung up gets all that the agent said, however late it reads.
  void set_deadline() {
    deadline_ = loop_.after(grace_ + closing_patience, [this] {
      const bool is_owed = is_editor_served() && !editor_.has_ended() && editor_.unsent_bytes() > 0;
      is_owed ? set_deadline() : loop_.stop();
    });
  }

  void note_exit() {
    try {
      read_ending(process_->read_report());
    } catch (const failure& refused) {
      ending_.trouble = refused.message;
    }
    begin_ending("agent_gone");
    let_go();
  }

  void read_ending(const std::optional<os::attached_report>& report) {
    if (!report) throw failure{error_class::spawn_failed, "its keeper was killed"};
    const auto& exit = report->exit.value();
    ending_.agent_stderr = view_ends(report->err.ends(), view_style::terminal, 8 * kib).text;
    if (exit.exit_code != 0)
      ending_.trouble = exit.error.empty() ? ending_text(exit.exit_code, exit.signal) : exit.error;
  }

  /// Its keeper kills what is left, and the agent's output then ends.
  void let_go() {
    report_.reset();
    process_.reset();
    proceed();
  }

  os::event_loop& loop_;
  const milliseconds grace_;
  const std::shared_ptr<void> alive_ = std::make_shared<bool>();

  /// Deferred, so that the relay is never entered from within itself.
  const std::function<void()> on_change_ = [this] {
    loop_.post([this, alive = std::weak_ptr{alive_}] {
      if (!alive.expired()) proceed();
    });
  };

  std::optional<os::piped_command> process_;
  line_pump editor_;
  line_pump agent_;
  local_calls calls_;
  relay relay_;
  os::subscription signal_;
  os::subscription report_;
  os::subscription kill_;
  os::subscription deadline_;
  bool is_ending_ = false;
  bool is_signalled_ = false;
  adapter_ending ending_{"supervisor_failed"};
};

}  // namespace

adapter_ending run_adapter(const adapter_parts& parts, const launch& agent, stdio_streams editor) {
  return adapter{parts, agent, std::move(editor)}.run();
}

}  // namespace bulkhead::acp
