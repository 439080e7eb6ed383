#include "chaos/traffic.hpp"

#include <fmt/core.h>

#include <csignal>

#include "support/catch.hpp"

namespace bulkhead::testing {
namespace {

constexpr std::size_t max_in_flight = 12;

template <class Check>
auto on_success(Check check) {
  return [check](const tool_reply& reply) {
    if (reply.error.empty()) check(reply);
  };
}

}  // namespace

traffic::traffic(server& mcp, ledger& book, tally& counts, std::set<std::string> tolerated)
    : mcp_(mcp), book_(book), counts_(counts), tolerated_(std::move(tolerated)) {
  tolerated_.insert({"", "overloaded", "quota_exceeded"});
  list_jobs();
}

void traffic::step() {
  if (due_.size() < max_in_flight) return send_any();
  take(mcp_.receive().value());
}

void traffic::await_replies() {
  while (!due_.empty()) take(mcp_.receive().value());
}

void traffic::take_last_replies() {
  for (const auto& response : mcp_.finish()) take(response);
}

void traffic::finish_input() {
  take_last_replies();
  REQUIRE(due_.empty());
}

void traffic::finish() {
  finish_input();
  REQUIRE(mcp_.await_exit() == 0);
}

void traffic::kill_server() {
  REQUIRE(mcp_.stop(SIGKILL) == 128 + SIGKILL);
  ++counts_.server_kills;
  take_last_replies();
}

void traffic::send_any() {
  auto& chance = book_.chance;
  const auto roll = chance.below(100);
  if (roll < 25 || (roll < 80 && unfinished_.empty())) return start_work();
  if (roll < 80) return tend(*unfinished_[chance.below(unfinished_.size())]);
  if (roll < 88) return use_files();
  if (roll < 92) return list_jobs();
  if (roll < 95 && !due_.empty()) {
    const auto id = std::next(due_.begin(), static_cast<int>(chance.below(due_.size())))->first;
    mcp_.cancel(id);
    due_.erase(id);
    cancelled_.insert(id);
    return;
  }
  send("runtime_status", {}, on_success([this](const tool_reply& status) {
         actor_kills_ =
             std::max(actor_kills_, status["actors"].value("chaos_kills", std::size_t{0}));
       }));
}

void traffic::start_work() {
  auto& chance = book_.chance;
  auto* asked = book_.entries.empty()
                    ? nullptr
                    : &book_.entries[book_.entries.size() - 1 -
                                     chance.below(std::min<std::size_t>(book_.entries.size(), 20))];
  // Some repeat a recent job_start, as a client does that had no clear answer.
  if (asked == nullptr || asked->is_shell_run() || !chance.one_in(4)) {
    asked =
        &book_.plan(static_cast<work>(chance.below(static_cast<std::size_t>(work::detaches) + 1)));
  }
  auto arguments = asked->arguments;
  if (!asked->is_shell_run() && chance.one_in(3)) arguments["wait_ms"] = chance.below(50);
  send(asked->tool(), std::move(arguments), [this, asked](const tool_reply& reply) {
    book_.note_reply(*asked, reply);
    if (reply.structured.contains("job_id")) unfinished_.push_back(asked);
  });
}

void traffic::tend(entry& asked) {
  auto& chance = book_.chance;
  json about{{"job_id", asked.job_id.value()}};
  const auto check_job = on_success([this, &asked](const tool_reply& reply) {
    book_.check_job(asked, reply.structured);
    if (reply.structured.contains("ended_at")) std::erase(unfinished_, &asked);
  });
  const auto keeper = book_.keeper_of(asked);
  const bool cannot_end = (asked.kind == work::spreads || asked.kind == work::prompts) &&
                          !asked.may_be_cancelled && !asked.may_be_lost && !asked.may_have_input;

  if (keeper && cannot_end && chance.one_in(4)) {
    asked.may_be_lost = true;
    ::kill(*keeper, SIGKILL);
    ++counts_.keeper_kills;
  } else if (asked.kind == work::spreads ? keeper && chance.one_in(2) : chance.one_in(40)) {
    asked.may_be_cancelled |= !asked.may_be_lost;
    send("job_cancel", about, check_job);
  } else if (asked.kind == work::prompts && keeper && chance.one_in(2)) {
    asked.may_have_input = true;
    about.update({{"text", ledger::typed_line}, {"until", "got"}, {"wait_ms", 50}});
    send("job_input", about, on_success([this, &asked](const tool_reply& page) {
           book_.check_job(asked, page.structured);
         }),
         "conflict");
  } else if (chance.one_in(2)) {
    about["wait_ms"] = chance.below(30);
    send("job_status", about, check_job);
  } else {
    about.update({{"raw", true},
                  {"offset", chance.below(asked.output.size() + 1)},
                  {"wait_ms", chance.below(30)}});
    if (chance.one_in(3)) about["until"] = "[a-c]{2}";
    send("job_output", about,
         on_success([this, &asked](const tool_reply& page) { book_.check_page(asked, page); }));
  }
}

void traffic::use_files() {
  // Whichever write or undo came last, a reader must find it whole.
  const auto name = fmt::format("file-{}", book_.chance.below(3));
  const auto note_change = [this](const tool_reply& reply) {
    if (reply["changes"].is_object()) last_change_ = reply["changes"].value("change_id", "");
  };
  if (book_.chance.one_in(2)) {
    const auto letter = static_cast<char>('a' + book_.chance.below(26));
    return send("fs_write", {{"path", name}, {"text", std::string(1000, letter)}}, note_change);
  }
  if (!last_change_.empty() && !book_.disk_may_fill && book_.chance.one_in(2))
    return send("fs_undo", {{"change_id", std::exchange(last_change_, {})}}, note_change,
                "conflict");
  send("fs_read", {{"path", name}}, on_success([](const tool_reply& read) {
         const auto text = read.string("text");
         REQUIRE(text == std::string(1000, text.at(0)));
       }),
       "not_found");
}

void traffic::list_jobs() {
  // Which is how a client comes by the jobs whose start it never heard of.
  send("job_list", {{"state", "running"}}, on_success([this](const tool_reply& page) {
         for (const auto& job : page.structured["jobs"]) {
           auto& asked = book_.entry_for(job["command"]);
           book_.check_job(asked, job);
           if (std::count(unfinished_.begin(), unfinished_.end(), &asked) == 0)
             unfinished_.push_back(&asked);
         }
       }));
}

void traffic::send(const std::string& tool, json arguments, checker check,
                   const std::string& may_fail_as) {
  ++counts_.requests;
  due_[mcp_.begin(tool, arguments)] = [=, this](const json& response) {
    const tool_reply reply{response};
    INFO(tool << ' ' << arguments.dump().substr(0, 300) << '\n'
              << (reply.error.empty() ? "" : reply.text));
    REQUIRE((tolerated_.contains(reply.error) || reply.error == may_fail_as));
    check(reply);
  };
}

void traffic::take(const json& response) {
  const auto& id = response.at("id");
  if (cancelled_.erase(id) > 0) return;
  const auto request = due_.extract(id);
  if (request.empty()) FAIL("a second reply, or one to no request: " << response.dump());
  request.mapped()(response);
}

}  // namespace bulkhead::testing
