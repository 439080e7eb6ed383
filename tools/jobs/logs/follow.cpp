#include "tools/jobs/logs/follow.hpp"

#include <variant>

namespace bulkhead::logs {
namespace {

/// Output gathers for this long between two looks, so that following a chatty job costs little.
constexpr milliseconds gathering_time{5};

/// The jobs of one cluster share a folder, and if that hangs it does so for them all.
std::string subject_of(const job& owner) {
  return owner.placement ? owner.placement->runner : owner.id;
}

class follower : public std::enable_shared_from_this<follower> {
 public:
  follower(call& self, os::job_folder folder, std::shared_ptr<watch> wanted, follow_limits limits,
           call::continuation<tool_result> then)
      : call_(self),
        folder_(std::move(folder)),
        wanted_(std::move(wanted)),
        limits_(limits),
        then_(std::move(then)) {}

  void look(job owner, bool is_last = false) {
    owner_ = std::move(owner);
    const auto take_look = [me = shared_from_this(), is_last] {
      me->call_.offload([me, is_last](const auto&) { return me->read(is_last); },
                        [me](outcome read) { me->go_on(std::move(read)); });
    };
    if (!wanted_->searches()) return before_reading(call_, owner_, take_look);
    call_.take_turn({subject_of(owner_), limits_.follows_effect}, take_look);
  }

 private:
  using outcome = std::variant<watch::progress, tool_result>;

  outcome read(bool is_last) {
    const os::log_reader log{folder_.path()};
    const auto progress = wanted_->look(log, owner_);
    const auto elapsed = elapsed_since(began_);
    const bool is_over = is_behind(progress)
                             ? elapsed >= limits_.longest()
                             : is_last || owner_.is_settled() || elapsed >= limits_.wait;
    if (progress.is_satisfied || is_over) return wanted_->result(log, owner_);
    return progress;
  }

  bool is_behind(const watch::progress& progress) const {
    return progress.seen_bytes < owner_.output_bytes;
  }

  void go_on(outcome read) {
    if (auto* result = std::get_if<tool_result>(&read)) return then_(std::move(*result));
    const auto progress = std::get<watch::progress>(read);
    if (is_behind(progress)) return look(owner_);
    call_.pause(gathering_time, [me = shared_from_this(), progress] { me->await_news(progress); });
  }

  void await_news(const watch::progress& progress) {
    const auto has_news = [seen = progress.seen_bytes](const job& now) {
      return now.output_bytes > seen || now.is_settled();
    };
    const auto left = limits_.wait - elapsed_since(began_);
    call_.await_job(
        owner_.id,
        {.until = has_news,
         .patience = std::min(left, progress.quiet_after.value_or(left)),
         .follows_output = true,
         .follows_effect = limits_.follows_effect},
        [me = shared_from_this(), has_news](const job& now) { me->look(now, !has_news(now)); });
  }

  call& call_;  // Not for `read`, which may outlive it.
  const os::job_folder folder_;
  const std::shared_ptr<watch> wanted_;
  const follow_limits limits_;
  const call::continuation<tool_result> then_;
  const steady_clock::time_point began_ = steady_clock::now();
  job owner_;
};

}  // namespace

void before_reading(call& self, const job& owner, const std::function<void()>& then) {
  if (!owner.placement) return then();
  self.take_turn({subject_of(owner), true}, then);
}

void follow(call& self, const workspace& place, job owner, std::shared_ptr<watch> wanted,
            follow_limits limits, call::continuation<tool_result> then) {
  const auto following = std::make_shared<follower>(self, place.state.job(owner.id),
                                                    std::move(wanted), limits, std::move(then));
  following->look(std::move(owner));
}

}  // namespace bulkhead::logs
