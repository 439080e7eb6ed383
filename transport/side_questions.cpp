/// The part of a connection that asks the user something while a call goes on.
///
/// In the stateless era the question must be the reply. The call then runs on with no request, and
/// the client's repeat, which brings the answer, takes it up again.

#include "messages/mcp_questions.hpp"
#include "transport/connection.hpp"

namespace bulkhead {

void connection::asked(std::uint64_t number, side_question question) {
  const auto found = pending_.find(number);
  if (found == pending_.end() || found->second.stopped_as || !found->second.repeatable) return;
  const auto is_open = [&](const open_side_question& each) {
    return each.question.subject == question.subject &&
           elapsed_since(each.asked_at) < each.question.patience;
  };
  if (std::ranges::any_of(side_questions_, is_open)) return;
  if (side_questions_.size() == open_questions::max_open)
    side_questions_.erase(side_questions_.begin());
  auto& open = side_questions_.emplace_back(os::random_token(26), std::move(question));
  auto& call = found->second;
  call.has_waited_for_user = true;
  if (call.era == mcp::era::handshake)
    return call.route.notify(mcp::encode_question(open.token, open.question.text));
  open.number = number;
  open.call = call.repeatable;
  const auto parted = pending_.extract(found);
  pending_bytes_ -= call.request_bytes;
  auto reply = mcp::encode_input_required(call.id, open.question.text, open.token);
  call.logged.end(std::nullopt, reply.size(), {});
  call.route.finish(std::move(reply));
}

void connection::keep_for_repeat(std::uint64_t number, tool_result result) {
  const auto open = std::ranges::find(side_questions_, number, &open_side_question::number);
  if (open != side_questions_.end()) open->result = std::move(result);
}

void connection::take_side_answer(const mcp::response& answer) {
  const auto open = std::ranges::find_if(side_questions_, [&](const open_side_question& each) {
    return !each.call && answer.id == each.token;
  });
  if (open == side_questions_.end()) return;
  pass_on_answer(open->question, answer.result, [] {});
  side_questions_.erase(open);
}

bool connection::take_side_repeat(std::uint64_t number, const mcp::call& call, const json& params) {
  const auto found = std::ranges::find_if(side_questions_, [&](const open_side_question& each) {
    return each.call && member(params, "requestState") == each.token &&
           each.call->name == call.name && each.call->arguments == call.arguments;
  });
  if (found == side_questions_.end()) return false;
  auto open = std::move(*found);
  side_questions_.erase(found);
  auto repeat = pending_.extract(number);
  repeat.key() = open.number;
  repeat.mapped().repeatable = call;
  pending_.insert(std::move(repeat));
  // The agent's next call must find the answer in force.
  pass_on_answer(open.question, mcp::answer_in(params),
                 [this, number = open.number, result = std::move(open.result)] {
                   if (result) answered(number, *result, {});
                 });
  return true;
}

void connection::pass_on_answer(const side_question& question, const json& answer,
                                std::function<void()> then) {
  const auto number = ++calls_started_;
  reply_route unheard{[](const std::string&) {}, [then = std::move(then)](const auto&) { then(); }};
  pending_.emplace(number, pending_call{.era = mcp::era::handshake,
                                        .form = mcp::reply_form::tool_result,
                                        .route = std::move(unheard),
                                        .logged = log_of(question.method, {}, number)});
  const char* word = mcp::is_yes(answer) ? "yes" : mcp::is_no(answer) ? "no" : "none";
  session_->start(number, question.method, {{"subject", question.subject}, {"answer", word}}, {});
}

}  // namespace bulkhead
