/// The part of a connection that puts a refused call to the user.

#include "messages/mcp_questions.hpp"
#include "transport/connection.hpp"

namespace bulkhead {

bool connection::may_ask_about(const mcp::request& request, const mcp::call& call,
                               std::size_t bytes) const {
  const bool can_ask =
      request.era == mcp::era::handshake
          ? can_ask_in_handshake_
          : mcp::can_ask_user(member(member(request.params, "_meta"), mcp::capabilities_key));
  return can_ask && bytes <= small_request_bytes &&
         (call.is_tool_call() || call.form >= mcp::reply_form::prompt);
}

bool connection::ask_user(std::uint64_t number, const failure& refusal) {
  auto& call = pending_.at(number);
  if (!refusal.asks || !call.repeatable || call.stopped_as) return false;
  const bool waits = call.era == mcp::era::handshake;
  const auto token = questions_.add(*std::exchange(call.repeatable, {}), refusal,
                                    waits ? std::optional{number} : std::nullopt);
  if (!token) return false;
  if (waits) {
    call.has_waited_for_user = true;
    call.route.notify(mcp::encode_question(*token, refusal.asks->text));
    return true;
  }
  const auto ended = pending_.extract(number);
  pending_bytes_ -= call.request_bytes;
  auto reply = mcp::encode_input_required(call.id, refusal.asks->text, *token);
  call.logged.end(refusal.kind, reply.size(), {});
  call.route.finish(std::move(reply));
  return true;
}

bool connection::take_repeat(std::uint64_t number, const mcp::call& call, const json& params) {
  auto asked = questions_.take_if([&](const open_questions::entry& each) {
    return !each.waiting && member(params, "requestState") == each.token &&
           each.call.name == call.name && each.call.arguments == call.arguments;
  });
  if (asked) follow_answer(number, std::move(*asked), mcp::answer_in(params));
  return asked.has_value();
}

void connection::take_answer(const mcp::response& answer) {
  auto asked = questions_.take_if(
      [&](const open_questions::entry& each) { return each.waiting && answer.id == each.token; });
  if (!asked) return take_side_answer(answer);
  // A session takes each number once.
  auto call = pending_.extract(*asked->waiting);
  call.key() = ++calls_started_;
  pending_.insert(std::move(call));
  follow_answer(calls_started_, std::move(*asked), answer.result);
}

void connection::follow_answer(std::uint64_t number, open_questions::entry asked,
                               const json& answer) {
  auto& call = pending_.at(number);
  call.repeatable.reset();
  if (mcp::is_yes(answer))
    return session_->start(number, after_yes(asked.call.name), std::move(asked.call.arguments),
                           {!call.progress_token.is_null()});
  asked.refusal.message.insert(
      0, "The client asked the user and got no yes, so go on only if they tell you to. ");
  session_->refuse(number, std::move(asked.refusal));
}

void connection::stop(std::uint64_t number) {
  auto asked =
      questions_.take_if([&](const open_questions::entry& each) { return each.waiting == number; });
  if (!asked) return session_->stop(number);
  pending_.at(number).route.notify(mcp::encode_withdrawal(asked->token));
  session_->refuse(number, std::move(asked->refusal));
}

}  // namespace bulkhead
