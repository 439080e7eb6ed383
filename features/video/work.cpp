#include "features/video/work.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/algorithm/string/trim.hpp>

#include "base/file_lock.hpp"
#include "base/untrusted_tree.hpp"
#include "base/utf8.hpp"
#include "config/folders.hpp"
#include "features/video/report.hpp"
#include "governance/approvals.hpp"
#include "sandbox/view.hpp"
#include "tools/files/file_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/shell/command_request.hpp"

namespace bulkhead::video {
namespace {

constexpr std::chrono::hours longest_job{2};
constexpr std::size_t max_line_bytes = 4 * kib;

/// What the worker may fail with.
constexpr std::array worker_classes{error_class::invalid_argument, error_class::not_found,
                                    error_class::denied, error_class::upstream_failed,
                                    error_class::io_failed};

/// One call. Its steps come one after another, some on the loop and some on a worker thread.
class work : public std::enable_shared_from_this<work> {
 public:
  work(std::string tool, request asked, const workspace& place, const hub_context& context)
      : tool_(std::move(tool)), asked_(std::move(asked)), place_(place), context_(context) {}

  void start(call& self) {
    deadline_ = steady_clock::now() + asked_.wait;
    step(
        self, [this](const auto& stop) { return prepare(stop); },
        [this, &self] {
          if (!command_) return look(self, 0);
          auto record = job_for(*command_, place_);
          record.id = *(record.idempotency_key = job_id_);
          self.submit_job(std::move(record), *command_,
                          [me = shared_from_this(), &self](const job&) { me->look(self, 0); });
        });
  }

 private:
  using outcome = std::optional<tool_result>;

  /// `blocking` ends the call by returning a result. Otherwise `next` goes on.
  template <class Blocking>
  void step(call& self, Blocking blocking, const std::function<void()>& next) {
    const auto me = shared_from_this();
    self.offload(
        [me, blocking](const std::stop_token& stop) -> outcome {
          try {
            return blocking(stop);
          } catch (const std::system_error& error) {
            if (error.code().value() == ENOENT)
              throw failure{error_class::not_found, printable(error.what()) + '.'};
            throw file_failure(error);
          }
        },
        [me, next, &self](outcome result) { result ? self.finish(std::move(*result)) : next(); });
  }

  outcome prepare(const std::stop_token& stop) {
    checked_ = check_inputs(asked_.order, place_, context_);
    folder_.emplace(place_, fmt::format("{}-{}", json(asked_.order.operation).get<std::string>(),
                                        checked_.key));
    const auto turn = take_turn();
    // In the reverse of the order in which they come about, since a worker may be at it.
    const bool has_leftovers = folder_->has_leftovers();
    const auto earlier = folder_->job_id();
    const auto evidence = earlier ? evidence_of(*earlier) : std::nullopt;
    if (auto done = finished_result(true, stop)) return done;
    const bool is_spent =
        evidence && (evidence->is_lost() || (evidence->exit && evidence->exit->exit_code == 0));
    if (evidence && !is_spent) {
      job_id_ = *earlier;
      if (evidence->claimed)
        return std::nullopt;  // Otherwise a crash may have cut its commit short.
    } else {
      if (checked_.order.kind == input_kind::url) authorise_download();
      if (is_spent || has_leftovers) folder_->discard(earlier.value_or(""));
      job_id_ = folder_->claim({stop, steady_clock::now() + place_.settings.files.default_timeout});
    }
    command_ = launch_of_worker();
    return std::nullopt;
  }

  /// Among all calls of all servers on this root, to claim or discard a staging folder.
  os::descriptor take_turn() const {
    os::make_private_folders(sandboxes());
    return os::lock_folder(sandboxes());
  }

  std::optional<os::job_evidence> evidence_of(const std::string& id) const {
    const auto folder = place_.state.job(id);
    return std::filesystem::exists(folder.path()) ? std::optional{folder.inspect()} : std::nullopt;
  }

  outcome finished_result(bool is_reused, const std::stop_token& stop) const {
    auto result = folder_->result();
    if (!result) return std::nullopt;
    remove_ended_sandboxes();
    (*result)["reused"] = is_reused;
    return report_result(std::move(*result), checked_, *folder_, asked_.offset, place_, stop);
  }

  void authorise_download() const {
    const approval_terms terms{download_action, checked_.provenance["origin"],
                               checked_.provenance["url_sha256"]};
    try {
      audited(context_.grants,
              {place_.name, tool_, terms.target, {}, {{"url_sha256", terms.hash}}, "allowed"},
              [&](registry::transaction& change, audit_event& event) {
                const auto id =
                    asked_.approval_id.empty() ? find_approval(change, terms) : asked_.approval_id;
                event.details["approval"] = use_approval(change, id, terms)["id"];
              });
    } catch (const approval_wanted& refusal) {
      throw failure{
          error_class::denied,
          fmt::format("{} Nothing was fetched. Repeat the call once the operator has run: {}",
                      refusal.message, issuing_command(terms, context_.location))};
    }
  }

  launch launch_of_worker() {
    auto& order = checked_.order;
    order.staging = folder_->absolute();
    const bool is_download = order.kind == input_kind::url;
    const auto order_entry = fmt::format("{}={}", order_variable, to_line(order));
    launch command{
        .command = fmt::format(
            "{} {}", tool_,
            is_download ? checked_.provenance["origin"].get<std::string>() : order.input),
        .cwd = "/",
        .env = is_download ? place_.environment.with({order_entry}) : std::vector{order_entry},
        .timeout = longest_job,
        .max_log_bytes = place_.settings.jobs.max_log_bytes,
        .limits = place_.settings.limits.each_command,
        .argv = {context_.worker}};
    if (is_download) return command;  // It needs the network, and runs no other program.
    auto confined = place_.settings;
    confined.roots = {order.staging};
    confined.sandbox = {.enabled = true, .read_roots = {context_.worker}};
    for (const auto& each : checked_.visible) {
      if (!os::is_below_system_folder(each)) confined.sandbox.read_roots.emplace_back(each);
    }
    command.sandbox = confinement_for(confined, os::joined(sandboxes(), job_id_));
    return command;
  }

  /// Each job has one of its own, so that no input can leave anything for the next.
  std::string sandboxes() const { return place_.state.sandbox(place_.tenant); }

  void remove_ended_sandboxes() const {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator{sandboxes(), ignored}) {
      const auto evidence = evidence_of(entry.path().filename());
      if (!evidence || evidence->exit || evidence->is_lost()) os::remove_tree(entry.path());
    }
  }

  void look(call& self, std::uint64_t seen_bytes) {
    const auto has_news = [seen_bytes](const job& now) {
      return now.has_ended() || now.output_bytes > seen_bytes;
    };
    const auto left = std::chrono::ceil<milliseconds>(deadline_ - steady_clock::now());
    self.await_job(job_id_, {.until = has_news, .patience = left, .follows_output = true},
                   [me = shared_from_this(), &self](const job& now) {
                     me->step(
                         self, [me, now](const auto& stop) { return me->judge(now, stop); },
                         [me, &self, seen = now.output_bytes] {
                           if (!me->last_line_.empty()) self.describe_progress(me->last_line_);
                           me->look(self, seen);
                         });
                   });
  }

  outcome judge(const job& now, const std::stop_token& stop) {
    const os::log_reader log{place_.state.job(now.id).path()};
    const auto tail = boost::trim_copy(
        log.read(log.end() - std::min<std::uint64_t>(log.end(), max_line_bytes), max_line_bytes)
            .bytes);
    last_line_ = printable(tail.substr(tail.rfind('\n') + 1));
    if (!now.has_ended())
      return steady_clock::now() < deadline_ ? std::nullopt
                                             : outcome{report_unfinished(now, last_line_)};
    if (auto done = finished_result(false, stop)) return done;
    [[maybe_unused]] const auto turn = take_turn();
    folder_->discard(now.id);  // So the next call tries again.
    remove_ended_sandboxes();
    throw failure_of(now);
  }

  failure failure_of(const job& ended) const {
    for (const auto kind : worker_classes) {
      if (const auto prefix = fmt::format("{}: ", name_of(kind));
          ended.exit_code == 1 && last_line_.starts_with(prefix))
        return {kind, last_line_.substr(prefix.size())};
    }
    const bool never_ran =
        ended.state == job_state::failed && !ended.exit_code && !ended.signal && !ended.limit;
    if (never_ran) return {error_class::denied, "Nothing was run. " + ended.reason.value_or("")};
    return {error_class::io_failed,
            fmt::format("The work ended as {}, with no result. Call again to start anew.",
                        state_text(ended))};
  }

  const std::string tool_;
  const request asked_;
  const workspace& place_;
  const hub_context& context_;
  steady_clock::time_point deadline_;
  checked_order checked_;
  std::optional<staging> folder_;
  std::string job_id_;
  std::optional<launch> command_;  // Unless the job exists.
  std::string last_line_;
};

}  // namespace

call_plan plan_work(const std::string& tool, request asked, const workspace& place,
                    const hub_context& context) {
  const auto time_limit = std::max(asked.wait, place.settings.files.default_timeout);
  return {.time_limit = time_limit,
          .run = [planned = std::make_shared<work>(tool, std::move(asked), place, context)](
                     call& self) { planned->start(self); }};
}

}  // namespace bulkhead::video
