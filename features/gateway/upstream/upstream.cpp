/// The part of an upstream's actor that starts its server, checks it, and starts it again.

#include <fmt/core.h>

#include "features/gateway/catalog/catalog.hpp"
#include "features/gateway/catalog/differences.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/catalog/health.hpp"
#include "features/gateway/upstream/advice.hpp"
#include "features/gateway/upstream/upstream_actor.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds start_patience{60'000};
constexpr milliseconds least_probe_patience{2000};

upstream_folders folders_for(const revision& record, const workspace& place) {
  const server_folder own{place.state, record.name};
  return {packages_in(place.state), upstream_sandbox_in(place.state, record.id, place.tenant),
          own.data_of(place.settings.is_tenant ? std::optional{place.tenant} : std::nullopt),
          own.login()};
}

}  // namespace

upstream::upstream(actor_context context, std::shared_ptr<gateway> owner, entry_ptr entry)
    : actor(std::move(context), upstream_kind, entry->record.name),
      gateway_(std::move(owner)),
      place_(tenant()->place),
      entry_(std::move(entry)),
      timeout_(std::min(entry_->record.policy->timeout, place_.settings.shell.max_timeout)) {}

upstream::handle::behavior_type upstream::make_behavior() {
  catalog_watch_ = subscribe(
      [this] {
        // Whoever has changed the catalog may have put right what it lacked, such as a login.
        if (!leave_if_withdrawn() && phase_ == phase::resting) {
          is_unhealthy_ = false;
          start();
        }
      },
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

/// `next` is dropped if this run of the server has ended by then.
template <class Work, class Next>
void upstream::offload_for_run(Work work, Next next) {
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

void upstream::end_run(phase next) {
  phase_ = next;
  std::exchange(run_stop_, {}).request_stop();
  if (client_) std::exchange(client_, {})->disown();
  patience_.reset();
  next_step_.reset();
}

void upstream::start() {
  end_run(phase::starting);
  patience_ = after(start_patience,
                    [this] { break_down({"it was not ready in " + readable(start_patience)}); });
  offload_for_run(
      [entry = entry_, &place = place_](const std::stop_token& stop) {
        return set_up_upstream(*entry->definition, *entry->record.policy, place.settings,
                               folders_for(entry->record, place), stop);
      },
      [this](std::variant<upstream_setup, finding> outcome) {
        if (const auto* found = std::get_if<finding>(&outcome)) return condemn(*found, {});
        if (!leave_if_withdrawn()) connect(std::get<upstream_setup>(outcome));
      });
}

void upstream::connect(const upstream_setup& setup) {
  log("upstream_start");
  secrets_ = std::make_shared<redactor>(setup.secrets);
  client_ = upstream_client::start(
      setup,
      {{loop(), gateway_->link_threads, place_.keeper},
       [this](step next) { return make_waker(std::move(next)); }},
      {.on_lists = [this](json lists) { compare(std::move(lists)); },
       .on_stale = [this] { recheck(); },
       .on_failure = [this](const link_ending& ending) { break_down(ending); },
       .on_question = [this](const json& params,
                             auto take) { put_to_any_user(params, std::move(take)); },
       .wants_resources = false});
}

/// Listing shows that it answers, and that it is still what was approved.
void upstream::probe() {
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

void upstream::recheck() {
  if (phase_ == phase::serving) phase_ = phase::rechecking;
  is_stale_ = true;
  probe();
}

void upstream::compare(json lists) {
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

void upstream::serve() {
  if (phase_ == phase::starting) restarts_.note_ready(steady_clock::now());
  phase_ = phase::serving;
  is_unhealthy_ = false;
  patience_.reset();
  note_health("healthy", {});
  if (is_stale_) return recheck();
  send_waiting();
}

void upstream::break_down(const link_ending& ending) {
  if (ending.is_session_gone && phase_ != phase::starting) return start();
  last_failure_ = ending.text(*secrets_);
  last_advice_ = advice_on(ending, entry_->record.name);
  secrets_->clean(last_advice_);
  fail_calls(error_class::upstream_failed, "failed: " + last_failure_, last_advice_);
  end_run(phase::resting);
  const auto rest = restarts_.note_failure(steady_clock::now());
  is_unhealthy_ = restarts_.is_past_limit();
  note_health(is_unhealthy_ ? "unhealthy" : "restarting", ending.cause);
  log("upstream_fail",
      {{"cause", ending.cause}, {"unhealthy", is_unhealthy_}, {"restart_in_ms", rest.count()}});
  next_start_ = steady_clock::now() + rest;
  next_step_ = after(rest, [this] { start(); });
}

void upstream::condemn(const finding& found, const json& observed) {
  end_run(phase::condemned);
  log("upstream_quarantine", {{"finding", found.code}});
  offload(
      [&store = gateway_->store, &place = place_, id = entry_->record.id, found, observed] {
        catalog{store, gateway_of(place.settings), "tenant " + place.name}.quarantine(id, found,
                                                                                      observed);
      },
      // If that failed, the next call starts it, and finds the same again.
      [this, found](const std::exception_ptr&) {
        leave("is quarantined: " + found.code,
              " For the user: " + recovery_of(entry_->record) + '.');
      });
}

bool upstream::leave_if_withdrawn() {
  if (phase_ == phase::condemned || gateway_->may_run(place_, *entry_)) return false;
  leave("was updated or withdrawn by an operator, or quarantined");
  return true;
}

void upstream::leave(const std::string& cause, const std::string& advice) {
  fail_calls(error_class::denied, cause, advice);
  end_run(phase::condemned);
  log("upstream_stop");
  quit();
}

void upstream::note_health(const char* state, const std::string& cause) const {
  gateway_->audit.add_if_room(
      [outcome = probe_outcome{entry_->record.id, place_.name, state, cause}](auto& change) {
        record_probe(change, outcome);
      });
}

void upstream::log(std::string_view event, json fields) const {
  fields.update({{"tenant", place_.name},
                 {"upstream", entry_->record.name},
                 {"revision", entry_->record.id}});
  shared().log.write(event, fields);
}

delegate_factory upstream_factory(std::shared_ptr<gateway> owner) {
  return [owner = std::move(owner)](delegate_start& start) {
    const auto& entry = std::any_cast<const relay_order&>(start.first_order).entry;
    start.started = spawn<upstream>(start.shared, start.tenant, owner, entry);
  };
}

}  // namespace bulkhead
