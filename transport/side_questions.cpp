/// The part of a connection that asks the user something while a call goes on.
///
/// In the stateless era the question must be the reply. The call then runs on with no request, and
/// the client's repeat, which brings the answer, takes it up again.

#include "messages/mcp_questions.hpp"
#include "transport/connection.hpp"

namespace bulkhead {

namespace {

constexpr const char* token_start = "under-way-";

}  // namespace

open_side_question* connection::open_question(side_question question) {
  const auto is_fresh = [](const open_side_question& each) {
    return elapsed_since(each.asked_at) < each.question.patience;
  };
  const auto is_the_same = [&](const open_side_question& each) {
    return each.question.subject == question.subject && is_fresh(each);
  };
  if (std::ranges::any_of(side_questions_, is_the_same)) return nullptr;
  if (side_questions_.size() >= open_questions::max_open) {
    if (is_fresh(side_questions_.front())) return nullptr;
    side_questions_.erase(side_questions_.begin());
  }
  return &side_questions_.emplace_back(token_start + os::random_token(26), std::move(question));
}

void connection::asked(std::optional<std::uint64_t> number, side_question question) {
  if (!number) {
    if (const auto* open = send_request_ ? open_question(std::move(question)) : nullptr)
      send_request_(mcp::encode_question(open->token, open->question.text, open->question.form));
    return;
  }
  const auto found = pending_.find(*number);
  if (found == pending_.end() || found->second.stopped_as || !found->second.repeatable) return;
  auto* const added = open_question(std::move(question));
  if (added == nullptr) return;
  auto& open = *added;
  auto& call = found->second;
  call.has_waited_for_user = true;
  open.number = *number;
  if (call.era == mcp::era::handshake)
    return call.route.notify(
        mcp::encode_question(open.token, open.question.text, open.question.form));
  open.call = call.repeatable;
  const auto parted = pending_.extract(found);
  pending_bytes_ -= call.request_bytes;
  auto reply =
      mcp::encode_input_required(call.id, open.question.text, open.token, open.question.form);
  call.logged.end(std::nullopt, reply.size(), {});
  call.route.finish(std::move(reply));
}

void connection::withdraw_forms(std::uint64_t number, const reply_route& route) {
  std::erase_if(side_questions_, [&](const open_side_question& each) {
    const bool is_moot = each.number == number && !each.question.form.is_null();
    if (is_moot) route.notify(mcp::encode_withdrawal(each.token));
    return is_moot;
  });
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
  const auto question = std::move(open->question);
  side_questions_.erase(open);
  pass_on_answer(question, answer.result, [] {});
}

bool connection::take_side_repeat(std::uint64_t number, const mcp::call& call, const json& params) {
  const auto& token = member(params, "requestState");
  if (!token.is_string() || !token.get_ref<const std::string&>().starts_with(token_start))
    return false;
  const auto found = std::ranges::find_if(side_questions_, [&](const open_side_question& each) {
    return each.call && token == each.token && each.call->name == call.name &&
           each.call->arguments == call.arguments;
  });
  if (found == side_questions_.end()) {
    session_->refuse(number, {error_class::conflict,
                              "This repeats a call whose result is no longer kept. That call has "
                              "run, and was not run again."});
    return true;
  }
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
  const std::string word = mcp::is_yes(answer) ? "yes" : mcp::is_no(answer) ? "no" : "none";
  // Until it is in force, a look at the job would bring the same question again.
  const auto placeholder = os::random_token(26);
  if (word != "none" && question.form.is_null())
    side_questions_.emplace_back(placeholder, question);
  const auto finish = [this, placeholder, then = std::move(then)](const auto&) {
    std::erase_if(side_questions_, [&](const auto& each) { return each.token == placeholder; });
    then();
  };
  reply_route unheard{[](const std::string&) {}, finish};
  pending_.emplace(number, pending_call{.era = mcp::era::handshake,
                                        .form = mcp::reply_form::tool_result,
                                        .route = std::move(unheard),
                                        .logged = log_of(question.method, {}, number)});
  session_->start(
      number, question.method,
      {{"subject", question.subject}, {"answer", question.form.is_null() ? json(word) : answer}},
      {});
}

}  // namespace bulkhead
