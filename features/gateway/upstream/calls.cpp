/// The part of an upstream's actor that takes calls to its server, and their replies back.

#include <fmt/core.h>

#include "features/gateway/catalog/output_limit.hpp"
#include "features/gateway/upstream/advice.hpp"
#include "features/gateway/upstream/upstream_actor.hpp"
#include "tools/shell/command_request.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_calls = 128;

/// A client would throw at a success that does not fit the tool's output schema.
tool_result notice_of(const job& record, bool is_typed) {
  const auto text = fmt::format(
      "This call is still running, and goes on as {}. Do not repeat it. job_status with wait_ms "
      "waits for it, "
      "and job_output then has its result.",
      record.id);
  json result{{"content", {{{"type", "text"}, {"text", text}}}},
              {"isError", is_typed},
              {"_meta", {{"bulkhead/job_id", record.id}}}};
  if (!is_typed)
    result["structuredContent"] = {{"job_id", record.id}, {"state", "running"}, {"notes", {text}}};
  return {.structured = {{"job_id", record.id}}, .relayed = {{"result", std::move(result)}}};
}

}  // namespace

void upstream::accept(delegate_call asked) {
  auto order = std::any_cast<relay_order>(std::move(asked.order));
  if (order.item == nullptr) {
    settle(order.params.at("subject"), order.params.at("answer"));
    return asked.ticket->answer({});
  }
  if (is_unhealthy_) {
    const auto wait = std::max(milliseconds{1000}, -elapsed_since(next_start_));
    return asked.ticket->answer(
        {.error = failed(fmt::format("is unhealthy, so nothing was sent. Last, {}", last_failure_),
                         last_advice_, wait)});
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
  call.order = std::move(order);
  call.asked = std::move(asked);
  set_deadline(number);
  monitor(call.asked.caller);
  if (phase_ == phase::serving) send(number);
}

void upstream::send_waiting() {
  for (auto next = calls_.begin(); phase_ == phase::serving && next != calls_.end();) {
    const auto& [number, call] = *next++;
    if (!call.sent_to) send(number);
  }
}

void upstream::send(std::uint64_t number) try {
  auto& call = calls_.at(number);
  // It was stopped, and the news of that is on its way.
  if (!call.job && call.asked.ticket->is_answered()) return forget(number);
  const auto& order = call.order;
  gateway_->require_current(place_, order);
  upstream_client::asker from{
      [this, number](mcp::reply answer) { receive(number, std::move(answer)); }};
  if (call.asked.ticket->wants_progress)
    from.on_progress = [this, &call](json fields) { pass_progress(call, std::move(fields)); };
  call.sent_to = client_;
  call.refusals_before = client_->known_refusals();
  call.id = client_->ask(order.item->kind->use_method, order.params, std::move(from),
                         order.item->mirrored);
} catch (const failure& refused) {
  answer(number, {.error = refused});
}

void upstream::pass_progress(open_call& call, json fields) const {
  if (fields["progress"] <= call.progress) return;
  call.progress = fields["progress"];
  secrets_->clean(fields);
  report_progress(*call.asked.ticket, std::move(fields));
}

void upstream::receive(std::uint64_t number, mcp::reply reply) {
  auto& call = calls_.at(number);
  if (reply.kind == mcp::reply::session_gone && !std::exchange(call.is_retry, true)) {
    if (std::exchange(call.sent_to, {}) == client_) return start();
    return send_waiting();
  }
  if (reply.kind == mcp::reply::wants_input)
    return gather_input(number, reply.body, json::object());
  if (reply.kind != mcp::reply::result && reply.kind != mcp::reply::error) {
    const link_ending ending{reply.body};
    answer(
        number,
        {.error = failed(
             fmt::format("gave no reply: {}. The call was not repeated, and may have taken effect",
                         ending.cause),
             advice_on(ending, entry_->record.name))});
    return probe();
  }
  mention_refusals(call, reply);
  const bool is_quick = reply.bytes <= small_message_bytes && !call.job;
  const auto pass_on =
      [asked = std::move(call.asked), order = std::move(call.order), job = std::move(call.job),
       reply = std::make_shared<mcp::reply>(std::move(reply)), secrets = secrets_] {
        auto result = relayable(std::move(*reply), *order.item, *secrets,
                                order.entry->record.policy->max_output_bytes);
        if (job) job->finish(result);
        asked.ticket->answer(std::move(result));
      };
  forget(number);
  is_quick ? pass_on() : offload(pass_on, [](const std::exception_ptr&) {});
}

/// Servers say "fetch failed", and some even call that a success.
void upstream::mention_refusals(const open_call& call, mcp::reply& reply) const {
  const bool has_failed = reply.kind == mcp::reply::error || member(reply.body, "isError") == true;
  if (!has_failed && call.sent_to->known_refusals() == call.refusals_before) return;
  const auto advice = advice_on(call.sent_to->refusals(), entry_->record.name);
  if (advice.empty()) return;
  if (reply.kind == mcp::reply::error) {
    reply.body["message"].get_ref<std::string&>() += advice;
  } else if (member(reply.body, "content").is_array()) {
    reply.body["content"].push_back({{"type", "text"}, {"text", "[From Bulkhead:" + advice + ']'}});
  }
}

void upstream::set_deadline(std::uint64_t number) {
  auto& call = calls_.at(number);
  const auto& overtime = entry_->record.policy->job_timeout;
  call.deadline = after(call.is_overtime ? *overtime : timeout_, [this, number, &call, &overtime] {
    if (!overtime || std::exchange(call.is_overtime, true)) return time_out(number);
    set_deadline(number);
    // Where nobody could fetch a job's result, the client goes on waiting instead.
    if (call.order.item->kind == &mcp::tool_kind && place_.settings.profile.runs_commands &&
        !place_.settings.is_for_one_call)
      go_on_as_job(number);
  });
}

void upstream::time_out(std::uint64_t number) {
  const auto& call = calls_.at(number);
  const auto& policy = *entry_->record.policy;
  const bool was_sent = call.sent_to != nullptr;
  const auto time = readable(timeout_ + policy.job_timeout.value_or(milliseconds{}));
  const char* setting = policy.job_timeout          ? "its policy's limits.job_timeout_ms"
                        : timeout_ < policy.timeout ? "shell.max_timeout_ms"
                                                    : "its policy's limits.timeout_ms";
  answer(
      number,
      {.error = failed(
           was_sent ? fmt::format(
                          "did not answer in {}. The call was cancelled, and may have taken effect",
                          time)
                    : fmt::format("was not ready in {}, so nothing was sent", time),
           fmt::format(" The limit is {}. After `bulkhead mcp update {} --timeout SECONDS`, a call "
                       "goes on as a job for that long.",
                       setting, entry_->record.name))});
  if (was_sent) probe();
}

/// If that cannot be done, as with too many jobs, the client goes on waiting.
void upstream::go_on_as_job(std::uint64_t number) {
  const auto& order = calls_.at(number).order;
  const auto record =
      job_for({.command = order.item->name + ' ' + to_line(member(order.params, "arguments")),
               .cwd = place_.settings.roots.front()},
              place_);
  const auto made = std::make_shared<std::shared_ptr<call_job>>();
  const auto commit = [=, this](const std::exception_ptr& thrown) {
    if (thrown) return;
    if (!calls_.contains(number)) return (*made)->discard();
    calls_.at(number).job = *made;
    ask_store(add_job{record, {}, place_.settings.jobs, calls_.at(number).asked.ticket},
              [=, this](const or_failure<job>& outcome) {
                if (!calls_.contains(number)) return;
                if (const auto* stored = std::get_if<job>(&outcome))
                  return hand_over(number, *stored);
                if (std::get<failure>(outcome).kind != error_class::actor_crashed)
                  std::exchange(calls_.at(number).job, {})->discard();
              });
  };
  offload(
      [made, folder = place_.state.job(record.id)] { *made = std::make_shared<call_job>(folder); },
      commit);
}

void upstream::hand_over(std::uint64_t number, const job& record) {
  auto& call = calls_.at(number);
  call.asked.ticket->answer(notice_of(record, call.order.is_typed));
  call.asked = {.ticket = call.asked.ticket};
  call.cancel_watch = subscribe([this, number] { give_up(number); },
                                [&](step wake) {
                                  return loop().when_readable(os::duplicate(call.job->cancel_fd()),
                                                              std::move(wake));
                                });
}

/// A client may lose patience before we do, and its server be no better for that.
void upstream::abandon(const caf::actor_addr& caller) {
  const auto call = std::ranges::find_if(
      calls_, [&](const auto& each) { return each.second.asked.caller == caller; });
  if (call != calls_.end()) give_up(call->first);
}

void upstream::give_up(std::uint64_t number) {
  const auto& call = calls_.at(number);
  const bool was_sent = call.sent_to != nullptr;
  if (call.job) offload([job = call.job] { job->cancel(); }, [](const std::exception_ptr&) {});
  forget(number);
  if (was_sent) probe();
}

void upstream::answer(std::uint64_t number, tool_result result) {
  const auto& call = calls_.at(number);
  // Not offloaded: this actor may be about to end.
  if (call.job) call.job->finish(result);
  call.asked.ticket->answer(std::move(result));
  forget(number);
}

void upstream::forget(std::uint64_t number) {
  const auto call = calls_.extract(number);
  if (!call.empty() && call.mapped().sent_to) call.mapped().sent_to->cancel(call.mapped().id);
  drop_questions_of(number);
}

void upstream::fail_calls(error_class kind, const std::string& cause, const std::string& advice) {
  while (!calls_.empty()) {
    const auto& [number, call] = *calls_.begin();
    answer(number,
           {.error = failure{
                kind,
                fmt::format("The upstream {} {}. {}{}", entry_->record.name, cause,
                            call.sent_to ? "The call was not repeated, and may have taken effect."
                                         : "Nothing was sent.",
                            advice)}});
  }
}

failure upstream::failed(const std::string& what, const std::string& advice,
                         std::optional<milliseconds> retry_after) const {
  return {error_class::upstream_failed,
          fmt::format("The upstream {} {}.{}", entry_->record.name, what, advice), retry_after};
}

}  // namespace bulkhead
