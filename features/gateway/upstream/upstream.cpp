#include "features/gateway/upstream/upstream.hpp"

#include <fmt/core.h>

#include "actors/actor.hpp"
#include "features/gateway/catalog/catalog.hpp"
#include "features/gateway/catalog/differences.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/catalog/health.hpp"
#include "features/gateway/catalog/output_limit.hpp"
#include "features/gateway/upstream/back_off.hpp"
#include "features/gateway/upstream/client.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds start_patience{60'000};
constexpr milliseconds least_probe_patience{2000};
constexpr std::size_t most_calls = 128;
constexpr std::size_t lists_per_second = 10;

/// Keeps one outside server running for one tenant, until its revision or policy is withdrawn.
class upstream : actor {
 public:
  using handle = delegate_actor;

  upstream(actor_context context, std::shared_ptr<gateway> owner, entry_ptr entry)
      : actor(std::move(context), upstream_kind, entry->record.name),
        gateway_(std::move(owner)),
        place_(tenant()->place),
        entry_(std::move(entry)),
        timeout_(std::min(entry_->record.policy->timeout, place_.settings.shell.max_timeout)) {}

  ~upstream() { run_stop_.request_stop(); }

  handle::behavior_type make_behavior() {
    catalog_watch_ =
        subscribe([this] { leave_if_withdrawn(); },
                  [this](step wake) {
                    return gateway_->on_change(loop(), tenant()->loop.watcher, std::move(wake));
                  });
    on_down([this](const caf::down_msg& down) { abandon(down.source); });
    if (!leave_if_withdrawn()) start();
    return {
        [this](delegate_call& asked) { accept(std::move(asked)); },
        [this](woken wake) { resume(wake); },
    };
  }

 private:
  enum class phase {
    starting,  // Until its lists are known to be the approved ones. Calls wait.
    serving,
    rechecking,  // It said that they changed. Calls wait.
    resting,     // Between a failure and the next start. Calls wait.
    condemned,   // Its quarantine is being committed.
  };

  struct open_call {
    delegate_call asked;
    relay_order order;
    std::shared_ptr<upstream_client> sent_to;
    std::int64_t id = 0;
    bool is_retry = false;
    double progress = -std::numeric_limits<double>::infinity();
    os::subscription deadline;
  };

  // Calls.

  void accept(delegate_call asked) {
    if (is_unhealthy_) {
      const auto wait = std::max(milliseconds{1000}, -elapsed_since(next_start_));
      return asked.ticket->answer(
          {.error = failed(
               fmt::format("is unhealthy, so nothing was sent. Last, {}", last_failure_), wait)});
    }
    // Half of the tenant's waiters are left for other upstreams, and for jobs.
    if (const auto most =
            std::clamp<std::size_t>(place_.settings.limits.max_waiters / 2, 1, most_calls);
        calls_.size() >= most)
      return asked.ticket->answer(
          {.error = overloaded(
               fmt::format("Not started: {} has {} calls open.", entry_->record.name, most))});
    const auto number = ++calls_accepted_;
    auto& call = calls_[number];
    call.order = std::any_cast<relay_order>(std::move(asked.order));
    call.asked = std::move(asked);
    call.deadline = after(timeout_, [this, number] { time_out(number); });
    monitor(call.asked.caller);
    if (phase_ == phase::serving) send(number);
  }

  void send_waiting() {
    for (auto next = calls_.begin(); phase_ == phase::serving && next != calls_.end();) {
      const auto& [number, call] = *next++;
      if (!call.sent_to) send(number);
    }
  }

  void send(std::uint64_t number) try {
    auto& call = calls_.at(number);
    // It was stopped, and the news of that is on its way.
    if (call.asked.ticket->is_answered()) return forget(number);
    const auto& order = call.order;
    gateway_->require_current(place_, order);
    upstream_client::asker from{
        [this, number](mcp::reply answer) { receive(number, std::move(answer)); }};
    if (call.asked.ticket->wants_progress)
      from.on_progress = [this, &call](json fields) { pass_progress(call, std::move(fields)); };
    call.sent_to = client_;
    call.id = client_->ask(order.item->kind->use_method, order.params, std::move(from),
                           order.item->mirrored);
  } catch (const failure& refused) {
    answer(number, {.error = refused});
  }

  void pass_progress(open_call& call, json fields) const {
    if (fields["progress"] <= call.progress) return;
    call.progress = fields["progress"];
    secrets_->clean(fields);
    report_progress(*call.asked.ticket, std::move(fields));
  }

  void receive(std::uint64_t number, mcp::reply reply) {
    auto& call = calls_.at(number);
    if (reply.kind == mcp::reply::session_gone && !std::exchange(call.is_retry, true)) {
      if (std::exchange(call.sent_to, {}) == client_) return start();
      return send_waiting();
    }
    if (reply.kind != mcp::reply::result && reply.kind != mcp::reply::error) {
      answer(number, {.error = failed(fmt::format(
                          "gave no reply: {}. The call was not repeated, and may have taken effect",
                          reply.body.get<std::string>()))});
      return probe();
    }
    const bool is_small = reply.bytes <= small_message_bytes;
    const auto pass_on = [asked = std::move(call.asked), order = std::move(call.order),
                          reply = std::make_shared<mcp::reply>(std::move(reply)),
                          secrets = secrets_] {
      asked.ticket->answer(relayable(std::move(*reply), *order.item, *secrets,
                                     order.entry->record.policy->max_output_bytes));
    };
    forget(number);
    is_small ? pass_on() : offload(pass_on, [](const std::exception_ptr&) {});
  }

  void time_out(std::uint64_t number) {
    const bool was_sent = calls_.at(number).sent_to != nullptr;
    answer(
        number,
        {.error = failed(
             was_sent
                 ? fmt::format(
                       "did not answer in {}. The call was cancelled, and may have taken effect",
                       readable(timeout_))
                 : fmt::format("was not ready in {}, so nothing was sent", readable(timeout_)))});
    if (was_sent) probe();
  }

  /// A client may lose patience before we do, and its server be no better for that.
  void abandon(const caf::actor_addr& caller) {
    const auto call = std::ranges::find_if(
        calls_, [&](const auto& each) { return each.second.asked.caller == caller; });
    if (call == calls_.end()) return;
    const bool was_sent = call->second.sent_to != nullptr;
    forget(call->first);
    if (was_sent) probe();
  }

  void answer(std::uint64_t number, tool_result result) {
    calls_.at(number).asked.ticket->answer(std::move(result));
    forget(number);
  }

  void forget(std::uint64_t number) {
    const auto call = calls_.extract(number);
    if (!call.empty() && call.mapped().sent_to) call.mapped().sent_to->cancel(call.mapped().id);
  }

  void fail_calls(error_class kind, const std::string& cause) {
    while (!calls_.empty()) {
      const auto& [number, call] = *calls_.begin();
      answer(number,
             {.error = failure{
                  kind,
                  fmt::format("The upstream {} {}. {}", entry_->record.name, cause,
                              call.sent_to ? "The call was not repeated, and may have taken effect."
                                           : "Nothing was sent.")}});
    }
  }

  failure failed(const std::string& what, std::optional<milliseconds> retry_after = {}) const {
    return {error_class::upstream_failed,
            fmt::format("The upstream {} {}.", entry_->record.name, what), retry_after};
  }

  // The server's life.

  /// `next` is dropped if this run of the server has ended by then.
  template <class Work, class Next>
  void offload_for_run(Work work, Next next) {
    const auto run = run_stop_.get_token();
    const auto outcome =
        std::make_shared<std::optional<std::invoke_result_t<Work, std::stop_token>>>();
    offload([=] { outcome->emplace(work(run)); },
            [=, this](const std::exception_ptr& thrown) {
              try {
                if (thrown) std::rethrow_exception(thrown);
                next(std::move(**outcome));
              } catch (const std::exception& error) {
                break_down({error.what()});
              }
            },
            run);
  }

  void end_run(phase next) {
    phase_ = next;
    std::exchange(run_stop_, {}).request_stop();
    if (client_) std::exchange(client_, {})->disown();
    patience_.reset();
    next_step_.reset();
  }

  void start() {
    end_run(phase::starting);
    patience_ = after(start_patience,
                      [this] { break_down({"it was not ready in " + readable(start_patience)}); });
    offload_for_run(
        [entry = entry_, &place = place_](const std::stop_token& stop) {
          return set_up_upstream(*entry->definition, *entry->record.policy, place.settings,
                                 {packages_in(place.state),
                                  upstream_sandbox_in(place.state, entry->record.id, place.tenant)},
                                 stop);
        },
        [this](std::variant<upstream_setup, finding> outcome) {
          if (const auto* found = std::get_if<finding>(&outcome)) return condemn(*found, {});
          if (!leave_if_withdrawn()) connect(std::get<upstream_setup>(outcome));
        });
  }

  void connect(const upstream_setup& setup) {
    log("upstream_start");
    secrets_ = std::make_shared<redactor>(setup.secrets);
    client_ = upstream_client::start(
        setup,
        {{loop(), gateway_->link_threads, place_.keeper},
         [this](step next) { return make_waker(std::move(next)); }},
        {.on_lists = [this](json lists) { compare(std::move(lists)); },
         .on_stale = [this] { recheck(); },
         .on_failure = [this](const link_ending& ending) { break_down(ending); },
         .wants_resources = false});
  }

  /// Listing shows that it answers, and that it is still what was approved.
  void probe() {
    if (phase_ != phase::serving && phase_ != phase::rechecking) return;
    const auto patience = std::max(timeout_, least_probe_patience);
    if (!patience_)
      patience_ = after(patience, [this, patience] {
        break_down({"it did not answer a probe in " + readable(patience)});
      });
    if (const auto wait = list_rate_.take(steady_clock::now())) {
      next_step_ = after(*wait, [this] { probe(); });
    } else {
      client_->list();
    }
  }

  void recheck() {
    if (phase_ == phase::serving) phase_ = phase::rechecking;
    is_stale_ = true;
    probe();
  }

  void compare(json lists) {
    is_stale_ = false;
    offload_for_run(
        [lists = std::make_shared<json>(std::move(lists)),
         approved = entry_->definition](const std::stop_token&) {
          inline_refs_of_tools(*lists);
          // Resources come and go in ordinary use. Clients see only the approved ones, and can read
          // only what those and the approved templates cover.
          (*lists)["resources"] = approved->lists.at("resources");
          return std::pair{differences_between(approved->lists, *lists), lists};
        },
        [this, number = ++comparisons_](const auto& outcome) {
          const auto& [differences, observed] = outcome;
          if (differences.empty()) return number == comparisons_ ? serve() : void();
          condemn({"manifest_mismatch", fmt::format("the running server's lists differ from the "
                                                    "approved ones; see `bulkhead mcp diff {}`",
                                                    entry_->record.id)},
                  *observed);
        });
  }

  void serve() {
    if (phase_ == phase::starting) restarts_.note_ready(steady_clock::now());
    phase_ = phase::serving;
    is_unhealthy_ = false;
    patience_.reset();
    note_health("healthy", {});
    if (is_stale_) return recheck();
    send_waiting();
  }

  void break_down(const link_ending& ending) {
    if (ending.is_session_gone && phase_ != phase::starting) return start();
    last_failure_ = ending.text(*secrets_);
    fail_calls(error_class::upstream_failed, "failed: " + last_failure_);
    end_run(phase::resting);
    const auto rest = restarts_.note_failure(steady_clock::now());
    is_unhealthy_ = restarts_.is_past_limit();
    note_health(is_unhealthy_ ? "unhealthy" : "restarting", ending.cause);
    log("upstream_fail",
        {{"cause", ending.cause}, {"unhealthy", is_unhealthy_}, {"restart_in_ms", rest.count()}});
    next_start_ = steady_clock::now() + rest;
    next_step_ = after(rest, [this] { start(); });
  }

  void condemn(const finding& found, const json& observed) {
    end_run(phase::condemned);
    log("upstream_quarantine", {{"finding", found.code}});
    offload(
        [&store = gateway_->store, &place = place_, id = entry_->record.id, found, observed] {
          catalog{store, gateway_of(place.settings), "tenant " + place.name}.quarantine(id, found,
                                                                                        observed);
        },
        // If that failed, the next call starts it, and finds the same again.
        [this, found](const std::exception_ptr&) { leave("is quarantined: " + found.code); });
  }

  bool leave_if_withdrawn() {
    if (phase_ == phase::condemned || gateway_->may_run(place_, *entry_)) return false;
    leave("was withdrawn by an operator, or quarantined");
    return true;
  }

  void leave(const std::string& cause) {
    fail_calls(error_class::denied, cause);
    end_run(phase::condemned);
    log("upstream_stop");
    quit();
  }

  void note_health(const char* state, const std::string& cause) const {
    gateway_->audit.add_if_room(
        [outcome = probe_outcome{entry_->record.id, place_.name, state, cause}](auto& change) {
          record_probe(change, outcome);
        });
  }

  void log(std::string_view event, json fields = json::object()) const {
    fields.update({{"tenant", place_.name},
                   {"upstream", entry_->record.name},
                   {"revision", entry_->record.id}});
    shared().log.write(event, fields);
  }

  const std::shared_ptr<gateway> gateway_;
  const workspace& place_;
  const entry_ptr entry_;
  const milliseconds timeout_;

  phase phase_ = phase::starting;
  std::stop_source run_stop_;
  std::shared_ptr<upstream_client> client_;
  std::shared_ptr<const redactor> secrets_ = std::make_shared<redactor>();
  bool is_stale_ = false;  // It has told of a change since it last gave its lists.
  std::uint64_t comparisons_ = 0;
  rate_limit list_rate_{lists_per_second};
  os::subscription patience_;  // For a start or a probe.
  os::subscription next_step_;
  os::subscription catalog_watch_;

  back_off restarts_;
  bool is_unhealthy_ = false;
  std::string last_failure_;
  steady_clock::time_point next_start_;

  std::uint64_t calls_accepted_ = 0;
  std::map<std::uint64_t, open_call> calls_;
};

}  // namespace

delegate_factory upstream_factory(std::shared_ptr<gateway> owner) {
  return [owner = std::move(owner)](delegate_start& start) {
    const auto& entry = std::any_cast<const relay_order&>(start.first_order).entry;
    start.started = spawn<upstream>(start.shared, start.tenant, owner, entry);
  };
}

}  // namespace bulkhead
