#include "tools/jobs/glance.hpp"

#include <algorithm>

#include "keeper/terminal_client.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds shortest_interval{40};
constexpr milliseconds longest_interval{250};

constexpr int rest_per_look = 10;

bool has_terminal(const job& subject) {
  return subject.is_interactive && !subject.placement;
}

bool waits(const glance& seen) {
  return seen.doing && seen.doing->kind == job_activity::waiting;
}

class glancer : public std::enable_shared_from_this<glancer> {
 public:
  glancer(call& self, const workspace& place, std::vector<std::string> ids, glance_wait wait,
          call::continuation<glance> then)
      : call_(self),
        place_(place),
        ids_(std::move(ids)),
        wait_(std::move(wait)),
        then_(std::move(then)),
        seen_(ids_.size()) {}

  void look_after(milliseconds pause) {
    call_.await_any_job(
        ids_, {.until = &job::has_ended, .patience = pause, .follows_effect = wait_.follows_effect},
        [me = shared_from_this(), due = steady_clock::now() + pause](const std::vector<job>& jobs) {
          // It comes back early if a job has ended, or if too many calls are waiting.
          me->look(jobs, steady_clock::now() < due || me->time_left().count() <= 0);
        });
  }

 private:
  milliseconds time_left() const { return wait_.patience - elapsed_since(began_); }

  void look(const std::vector<job>& jobs, bool is_last) {
    const auto& first = *std::ranges::min_element(jobs, {}, [](const job& each) {
      return std::pair{!each.has_ended(), each.ended_at};
    });
    is_last |= first.has_ended();
    if (!is_last && std::ranges::none_of(jobs, has_terminal)) return look_after(time_left());
    if (is_last && !has_terminal(first) && (first.state != job_state::running || first.placement))
      return then_({first});
    const auto take = [me = shared_from_this(),
                       jobs = first.has_ended() ? std::vector{first} : jobs, is_last] {
      me->call_.offload(
          [me, jobs, is_last](const std::stop_token& stop) {
            return me->choose(jobs, is_last, stop);
          },
          [me](std::optional<glance> chosen) {
            chosen ? me->then_(std::move(*chosen)) : me->go_on();
          });
    };
    wait_.searches ? call_.take_turn({first.id, wait_.follows_effect}, take) : take();
  }

  std::optional<glance> choose(const std::vector<job>& jobs, bool is_last,
                               const std::stop_token& stop) {
    looked_at_ = steady_clock::now();
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      if (!has_terminal(jobs[index]) && (index > 0 || !is_last)) continue;
      seen_[index] = take_glance(jobs[index], seen_[index], stop);
      if (has_terminal(jobs[index]) && wait_.until(seen_[index])) return seen_[index];
    }
    return is_last ? std::optional{seen_.front()} : std::nullopt;
  }

  glance take_glance(const job& subject, const glance& last, const std::stop_token& stop) const
      try {
    const auto folder = place_.state.job(subject.id);
    glance now{subject};
    if (has_terminal(subject))
      now.terminal = os::look_at_terminal(folder, os::row_form::text, stop);
    now.doing = activity_of(subject, folder, now.terminal);
    if (!now.terminal) return now;
    now.is_steady = last.terminal && last.terminal->output_bytes == now.terminal->output_bytes;
    now.is_at_prompt = now.is_steady && waits(last) && waits(now);
    return now;
  } catch (const std::runtime_error&) {
    return {
        subject};  // The job's state is the answer, whether its keeper can be understood or not.
  }

  void go_on() {
    const auto interval =
        std::ranges::any_of(seen_, waits)
            ? shortest_interval
            : std::clamp(elapsed_since(began_) / 8, shortest_interval, longest_interval);
    look_after(
        std::min(std::max(interval, elapsed_since(looked_at_) * rest_per_look), time_left()));
  }

  call& call_;  // Not for `choose`, which may outlive it.
  const workspace& place_;
  const std::vector<std::string> ids_;
  const glance_wait wait_;
  const call::continuation<glance> then_;
  const steady_clock::time_point began_ = steady_clock::now();
  steady_clock::time_point looked_at_;
  std::vector<glance> seen_;
};

}  // namespace

void glance_until(call& self, const workspace& place, std::vector<std::string> ids,
                  glance_wait wait, call::continuation<glance> then) {
  std::make_shared<glancer>(self, place, std::move(ids), std::move(wait), std::move(then))
      ->look_after({});
}

}  // namespace bulkhead
