#include <fmt/core.h>

#include <algorithm>

#include "actors/actor.hpp"
#include "actors/spawn.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t mailbox_capacity = 4096;
constexpr milliseconds slow_folder_interval{10};

/// An actor that dies does not keep its promises, so this one is kept when it is dropped.
template <class Request>
struct open_request {
  open_request(Request asked, caf::typed_response_promise<reply_to<Request>> reply)
      : asked(std::move(asked)), reply(std::move(reply)) {}
  open_request(const open_request&) = delete;
  open_request& operator=(const open_request&) = delete;
  ~open_request() {
    if (!reply.pending()) return;
    // A read is asked again. A job is not, since the folder of this attempt has yet to be removed.
    if (writes) {
      reply.deliver(reply_to<Request>{
          failure{error_class::actor_crashed,
                  "The store crashed before it had this job, so none was started."}});
    } else {
      reply.deliver(caf::error{caf::sec::request_receiver_down});
    }
  }

  static constexpr bool writes = std::is_same_v<Request, add_job>;

  const Request asked;
  caf::typed_response_promise<reply_to<Request>> reply;
  const pending_reads reads{writes ? milliseconds{3000} : pending_reads::usual_patience,
                            pending_reads::meanwhile::throw_no_answer_yet};
};

class store : actor {
 public:
  using handle = store_actor;

  store(actor_context context, store_parts parts)
      : actor(std::move(context), kinds::store.name),
        jobs_(parts.jobs),
        successor_(parts.successor) {}

  handle::behavior_type make_behavior() {
    return {
        [this](add_job& asked) { return accept(std::move(asked)); },
        [this](find_job& asked) { return accept(std::move(asked)); },
        [this](list_jobs& asked) { return accept(std::move(asked)); },
        [this](advance_jobs& asked) { return accept(std::move(asked)); },
        [this](report_store& asked) { return accept(std::move(asked)); },
        [this](report_usage asked) { return accept(asked); },
        [this](find_idle_tenants& asked) { return accept(std::move(asked)); },
        [this](forget_jobs& asked) { return accept(std::move(asked)); },
        [this](woken wake) { resume(wake); },
    };
  }

 private:
  template <class Request>
  caf::typed_response_promise<reply_to<Request>> accept(Request asked) {
    attempt(std::make_shared<open_request<Request>>(std::move(asked),
                                                    promise_reply<reply_to<Request>>()));
    return {};
  }

  /// A disk that fails is an answer to give, not a reason to crash. While a folder on another
  /// machine is being read for one request, others are served.
  template <class Request>
  void attempt(std::shared_ptr<open_request<Request>> open) try {
    open->reply.deliver(reply_to<Request>{answer(open->asked, open->reads)});
  } catch (const no_answer_yet&) {
    retry_after(slow_folder_interval, [this, open, place = keep_place()] { attempt(open); });
  } catch (const failure& refused) {
    open->reply.deliver(reply_to<Request>{refused});
  } catch (const std::exception& error) {  // Damaged data has many ways to throw.
    open->reply.deliver(reply_to<Request>{
        failure{error_class::storage_failed,
                fmt::format("The state folder failed: {}. Check its disk.", error.what())}});
  }

  job answer(const add_job& asked, const pending_reads& reads) {
    // A shared folder can take seconds, and nobody would learn of a job that came of it now.
    if (asked.record.placement && asked.ticket->is_answered()) throw stopped_before_start();
    auto added = asked.command ? jobs_.submit(asked.record, *asked.command, asked.limits, reads)
                               : jobs_.adopt(asked.record, asked.limits);
    asked.ticket->note_committed(added.id);
    // Before the caller hears of the job. One for a remote runner has yet to be submitted.
    if (added.state == job_state::queued || (added.placement && !added.has_ended()))
      provide_for_queue(added.tenant, asked.limits);
    return added;
  }

  job_snapshot answer(const find_job& asked, const pending_reads& reads) {
    auto found = jobs_.find(jobs_.id_meant_by(asked.tenant, asked.id), reads);
    if (found && found->job.tenant == asked.tenant) return std::move(*found);
    throw failure{
        error_class::not_found,
        fmt::format("There is no job {} in this workspace. It may have expired, or belong to a "
                    "server with another root. job_list shows those there are.",
                    in_quotes(asked.id))};
  }

  job_page answer(const list_jobs& asked, const pending_reads& reads) {
    return jobs_.list(asked.tenant, asked.query, reads);
  }

  live_jobs answer(const advance_jobs& asked, const pending_reads& /*reads*/) {
    live_jobs live;
    if (asked.catches_up) jobs_.catch_up(asked.tenant);
    if (asked.limits) {
      live.next_expiry = jobs_.expire(asked.tenant, *asked.limits);
      jobs_.admit(asked.tenant, *asked.limits);
    }
    live.jobs = jobs_.live_jobs(asked.tenant);
    const auto is_queued = [](const live_job& each) { return each.state == job_state::queued; };
    if (asked.limits && std::ranges::any_of(live.jobs, is_queued))
      provide_for_queue(asked.tenant, *asked.limits);
    // Not sooner, since a job that has just had its turn may have no keeper yet.
    if (successor_ != nullptr && live.jobs.empty()) successor_->release(asked.tenant);
    return live;
  }

  store_report answer(const report_store& asked, const pending_reads& /*reads*/) {
    return jobs_.report(asked.tenant);
  }

  usage_by_tenant answer(report_usage /*asked*/, const pending_reads& /*reads*/) {
    return jobs_.usage();
  }

  std::vector<std::string> answer(const find_idle_tenants& asked, const pending_reads& /*reads*/) {
    auto idle = asked.tenants;
    std::erase_if(idle, [&](const std::string& each) { return jobs_.has_waiting_job(each); });
    return idle;
  }

  job_page answer(const forget_jobs& asked, const pending_reads& reads) {
    return jobs_.forget(asked.tenant, reads);
  }

  /// If that fails we still serve the queue ourselves, and try again when it next changes.
  void provide_for_queue(const std::string& tenant, const job_settings& limits) try {
    if (successor_ != nullptr) successor_->cover(tenant, limits);
  } catch (const std::system_error& error) {
    shared().log.write("queue_trouble", {{"tenant", tenant},
                                         {"cause", fmt::format("no standby: {}", error.what())}});
  }

  job_store& jobs_;
  standby* const successor_;
};

}  // namespace

store_actor spawn_store(services& shared, store_parts parts) {
  return spawn_on<store>(parts.loop, mailbox_capacity, shared, nullptr, parts);
}

}  // namespace bulkhead
