#pragma once

#include "actors/actor.hpp"
#include "features/gateway/upstream/back_off.hpp"
#include "features/gateway/upstream/call_job.hpp"
#include "features/gateway/upstream/client.hpp"
#include "features/gateway/upstream/upstream.hpp"

namespace bulkhead {

/// Keeps one outside server running for one tenant, until its revision or policy is withdrawn.
class upstream : actor {
 public:
  using handle = delegate_actor;

  upstream(actor_context context, std::shared_ptr<gateway> owner, entry_ptr entry);
  ~upstream() { run_stop_.request_stop(); }

  handle::behavior_type make_behavior();

 private:
  static constexpr std::size_t lists_per_second = 10;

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
    std::size_t refusals_before = 0;
    std::size_t rounds_of_questions = 0;
    bool is_overtime = false;  // It is past `timeout_`, and within the policy's time for a job.
    std::shared_ptr<call_job> job;
    os::subscription deadline;
    os::subscription cancel_watch;
  };

  struct open_question {
    std::uint64_t call;
    upstream_client::answer_taker take;
    os::subscription patience;
  };

  // In calls.cpp.
  void accept(delegate_call asked);
  void send_waiting();
  void send(std::uint64_t number);
  void pass_progress(open_call& call, json fields) const;
  void receive(std::uint64_t number, mcp::reply reply);
  void mention_refusals(const open_call& call, mcp::reply& reply) const;
  void set_deadline(std::uint64_t number);
  void time_out(std::uint64_t number);
  void go_on_as_job(std::uint64_t number);
  void hand_over(std::uint64_t number, const job& record);
  void abandon(const caf::actor_addr& caller);
  void give_up(std::uint64_t number);
  void answer(std::uint64_t number, tool_result result);
  void forget(std::uint64_t number);
  void fail_calls(error_class kind, const std::string& cause, const std::string& advice = {});
  failure failed(const std::string& what, const std::string& advice = {},
                 std::optional<milliseconds> retry_after = {}) const;

  // In questions.cpp.
  void put_to_any_user(const json& params, upstream_client::answer_taker take);
  void put_to_user(std::uint64_t number, const json& params, upstream_client::answer_taker take);
  void gather_input(std::uint64_t number, const json& wanted, json answers);
  void settle(const std::string& subject, const json& result);
  void drop_questions_of(std::uint64_t number);

  // The server's life, in upstream.cpp.
  template <class Work, class Next>
  void offload_for_run(Work work, Next next);
  void end_run(phase next);
  void start();
  void connect(const upstream_setup& setup);
  void probe();
  void recheck();
  void compare(json lists);
  void serve();
  void break_down(const link_ending& ending);
  void condemn(const finding& found, const json& observed);
  bool leave_if_withdrawn();
  void leave(const std::string& cause, const std::string& advice = {});
  void note_health(const char* state, const std::string& cause) const;
  void log(std::string_view event, json fields = json::object()) const;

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
  std::string last_advice_;
  steady_clock::time_point next_start_;

  std::uint64_t calls_accepted_ = 0;
  std::map<std::uint64_t, open_call> calls_;
  std::map<std::string, open_question> questions_;  // By subject.
};

}  // namespace bulkhead
