/// The part of an upstream's actor that puts its server's questions to the user.

#include <fmt/core.h>

#include <boost/range/adaptor/reversed.hpp>

#include "base/digest.hpp"
#include "base/random_id.hpp"
#include "features/gateway/catalog/differences.hpp"
#include "features/gateway/upstream/upstream_actor.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds user_patience = std::chrono::minutes{10};
constexpr std::size_t max_question_bytes = 32 * kib;
constexpr std::size_t max_open_questions = 4;
constexpr std::size_t max_rounds = 32;

bool is_plain_form(const json& params) {
  const auto& mode = member(params, "mode");
  const auto& form = member(params, "requestedSchema");
  return (mode.is_null() || mode == "form") && member(params, "message").is_string() &&
         form.is_object() && !danger_in(form) && to_line(params).size() <= max_question_bytes;
}

/// Nothing else that the client has said is the server's business.
json answer_from(const json& result) {
  const auto& action = member(result, "action");
  if (action == "decline") return {{"action", action}};
  if (action != "accept") return unanswered_question();
  const auto& content = member(result, "content");
  return {{"action", action}, {"content", content.is_object() ? content : json::object()}};
}

}  // namespace

/// In the handshake era a question does not say which call it is about.
void upstream::put_to_any_user(const json& params, upstream_client::answer_taker take) {
  for (const auto& [number, call] : boost::adaptors::reverse(calls_)) {
    if (call.sent_to && call.asked.ticket->can_ask_user)
      return put_to_user(number, params, std::move(take));
  }
  take(unanswered_question());
}

void upstream::put_to_user(std::uint64_t number, const json& params,
                           upstream_client::answer_taker take) {
  auto& call = calls_.at(number);
  const auto& ticket = *call.asked.ticket;
  if (!ticket.can_ask_user || !is_plain_form(params) || questions_.size() == max_open_questions ||
      ++call.rounds_of_questions > max_rounds)
    return take(unanswered_question());
  try {
    gateway_->audit.add({"tenant " + place_.name,
                         mcp::elicit_method,
                         entry_->record.id,
                         "its server asks during a call",
                         {{"input_hash", hash_of(params)}},
                         "allowed"});
  } catch (const failure&) {
    return take(unanswered_question());
  }
  auto shown = params;
  secrets_->clean(shown, true);
  const side_question question{
      fmt::format("The outside server \"{}\" asks: {}", entry_->record.name,
                  with_hidden_shown(shown["message"].get<std::string>())),
      answer_method, entry_->key() + '/' + os::random_token(26), user_patience,
      shown["requestedSchema"]};
  const auto id =
      call.asked.caller ? std::optional{ticket.id} : std::nullopt;  // A job has no request.
  if (!offer(caf::actor_cast<router_actor>(ticket.router), user_asked{id, question}))
    return take(unanswered_question());
  if (!call.is_overtime) call.deadline.reset();
  questions_[question.subject] = {
      number, std::move(take),
      after(user_patience, [this, subject = question.subject] { settle(subject, {}); })};
}

/// In the stateless era the questions are a reply, and the request is made again with their
/// answers.
void upstream::gather_input(std::uint64_t number, const json& wanted, json answers) {
  if (!calls_.contains(number)) return;
  auto& call = calls_.at(number);
  for (const auto& each : member(wanted, "inputRequests").items()) {
    if (answers.contains(each.key())) continue;
    if (member(each.value(), "method") != mcp::elicit_method || !entry_->definition->may_ask_user ||
        answers.size() == max_rounds)
      return answer(number, {.error = failed("asks for input of a kind that is not passed on")});
    return put_to_user(number, member(each.value(), "params"),
                       [=, this, key = each.key()](json result) mutable {
                         answers[key] = std::move(result);
                         gather_input(number, wanted, answers);
                       });
  }
  if (++call.rounds_of_questions > max_rounds)
    return answer(number, {.error = failed("does not stop asking for input")});
  auto& params = call.order.params;
  params["inputResponses"] = std::move(answers);
  params["requestState"] = member(wanted, "requestState");
  if (params["requestState"].is_null()) params.erase("requestState");
  call.sent_to.reset();
  send_waiting();
}

void upstream::settle(const std::string& subject, const json& result) {
  const auto settled = questions_.extract(subject);
  if (settled.empty()) return;
  const auto& question = settled.mapped();
  const bool asks_more = std::ranges::any_of(
      questions_, [&](const auto& each) { return each.second.call == question.call; });
  if (!asks_more && calls_.contains(question.call) && !calls_.at(question.call).is_overtime)
    set_deadline(question.call);
  question.take(answer_from(result));
}

void upstream::drop_questions_of(std::uint64_t number) {
  const auto is_its = [&](const auto& each) { return each.second.call == number; };
  for (auto open = std::ranges::find_if(questions_, is_its); open != questions_.end();
       open = std::ranges::find_if(questions_, is_its))
    settle(open->first, {});
}

}  // namespace bulkhead
