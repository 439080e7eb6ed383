#include "features/a2a/inbox.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/random_id.hpp"
#include "base/utf8.hpp"

namespace bulkhead::a2a {
namespace {

constexpr record_kind task_records{"inbox"};
constexpr record_kind content_records{"inbox_content"};

json record_of(const task& stored) {
  json fields{{"id", stored.id},         {"context_id", stored.context_id},
              {"caller", stored.caller}, {"state", name_of(stored.state)},
              {"reason", stored.reason}, {"message_keys", stored.message_keys},
              {"parts", stored.parts},   {"bytes", stored.bytes}};
  set_time(fields, "created_at_ms", stored.created_at);
  set_time(fields, "updated_at_ms", stored.updated_at);
  return fields;
}

task task_from(const json& fields) {
  auto state = task_state::quarantined;
  for (const auto each : {task_state::completed, task_state::rejected, task_state::cancelled}) {
    if (fields.at("state") == name_of(each)) state = each;
  }
  return {fields.at("id"),
          fields.at("context_id"),
          fields.at("caller"),
          state,
          fields.at("reason"),
          get_time<timestamp>(fields, "created_at_ms").value(),
          get_time<timestamp>(fields, "updated_at_ms").value(),
          fields.at("message_keys"),
          fields.at("parts"),
          fields.at("bytes")};
}

std::vector<task> tasks_in(const registry::transaction& view, const inbox::viewer& caller) {
  std::vector<task> tasks;
  for (const auto& fields : view.all(task_records)) {
    if (!caller || fields.at("caller") == *caller) tasks.push_back(task_from(fields));
  }
  std::sort(tasks.begin(), tasks.end(), [](const task& a, const task& b) {
    return std::tie(a.updated_at, a.id) > std::tie(b.updated_at, b.id);
  });
  return tasks;
}

whole_task load(const registry::transaction& view, const inbox::viewer& caller,
                const std::string& id) {
  const auto fields = view.get(task_records, id);
  if (!fields || (caller && fields->at("caller") != *caller))
    throw error{task_not_found, "There is no such task."};
  auto content = view.get(content_records, id).value();
  return {task_from(*fields),
          {std::move(content.at("history")), std::move(content.at("artifacts"))}};
}

void save(registry::transaction& change, const whole_task& whole) {
  change.put(task_records, whole.task.id, record_of(whole.task));
  change.put(content_records, whole.task.id,
             {{"history", whole.content.history}, {"artifacts", whole.content.artifacts}});
}

std::optional<whole_task> first_with(const registry::transaction& view, const std::string& caller,
                                     const std::string& key) {
  for (const auto& each : tasks_in(view, caller)) {
    if (std::count(each.message_keys.begin(), each.message_keys.end(), key) > 0)
      return load(view, caller, each.id);
  }
  return std::nullopt;
}

whole_task new_task(const std::string& caller, const message& sent) {
  const auto now = wall_clock_now();
  return {{.id = "task_" + os::random_token(20),
           .context_id = sent.context_id.value_or("ctx_" + os::random_token(20)),
           .caller = caller,
           .created_at = now,
           .updated_at = now}};
}

void add_message(whole_task& whole, const message& sent) {
  auto& [own, content] = whole;
  if (own.is_final())
    throw error{unsupported_operation, "That task has ended. Send the message without `taskId`."};
  if (sent.context_id && sent.context_id != own.context_id)
    throw error{error_code::invalid_params, "`contextId` is not that of the task."};
  own.parts += sent.fields.at("parts").size();
  own.bytes += to_line(sent.fields).size();
  if (own.parts > max_task_parts || own.bytes > max_task_bytes) {
    throw error{
        error_code::invalid_params,
        fmt::format(
            "A task holds at most {} bytes, counted as JSON with files in base64, and {} parts.",
            max_task_bytes, max_task_parts)};
  }
  own.message_keys.push_back(sha256(sent.id));
  content.history.emplace_back(sent.fields)
      .update({{"taskId", own.id}, {"contextId", own.context_id}});
}

}  // namespace

whole_task inbox::accept(const std::string& caller, const message& sent) const {
  whole_task whole;
  audited(store_, {caller, "a2a_message", {}, {}, {{"payload_sha256", hash_of(sent.fields)}}},
          [&](registry::transaction& change, audit_event& event) {
            auto first = first_with(change, caller, sha256(sent.id));
            event.why = first ? "a repeat" : "quarantined";
            whole = first          ? std::move(*first)
                    : sent.task_id ? load(change, caller, *sent.task_id)
                                   : new_task(caller, sent);
            event.target = whole.task.id;
            if (first) return;
            add_message(whole, sent);
            if (!sent.task_id) make_room(change, caller);
            save(change, whole);
          });
  return whole;
}

void inbox::make_room(registry::transaction& change, const std::string& caller) const {
  auto tasks = tasks_in(change, {});
  const auto is_theirs = [&](const task& each) {
    return each.caller == caller && !each.is_final();
  };
  if (std::cmp_greater_equal(std::count_if(tasks.begin(), tasks.end(), is_theirs),
                             limits_.max_waiting_per_caller)) {
    throw failure{error_class::quota_exceeded,
                  fmt::format("{} of your tasks await the operator, which is the limit "
                              "(a2a.max_waiting_per_caller). Cancel one, or wait.",
                              limits_.max_waiting_per_caller)};
  }
  // From whoever holds the most, so that one caller's churn takes no other's unread answer.
  std::map<std::string, std::size_t> held;
  for (const auto& each : tasks) ++held[each.caller];
  const auto rank = [&](const task& each) { return each.is_final() ? held[each.caller] : 0; };
  while (tasks.size() >= limits_.max_tasks) {
    const auto oldest =
        std::max_element(tasks.rbegin(), tasks.rend(),
                         [&](const task& a, const task& b) { return rank(a) < rank(b); });
    if (!oldest->is_final())
      throw failure{error_class::quota_exceeded,
                    "The inbox is full (a2a.max_tasks) until the operator answers a task."};
    change.erase(task_records, oldest->id);
    change.erase(content_records, oldest->id);
    --held[oldest->caller];
    tasks.erase(std::next(oldest).base());
  }
}

whole_task inbox::get(const viewer& caller, const std::string& id) const {
  return load(store_.read(), caller, id);
}

bool inbox::is_waiting(const std::string& id) const {
  const auto fields = store_.read().get(task_records, id);
  return fields && !task_from(*fields).is_final();
}

std::vector<task> inbox::list(const viewer& caller) const {
  return tasks_in(store_.read(), caller);
}

whole_task inbox::end(audit_event event, const viewer& caller,
                      const std::function<void(whole_task&)>& settle) const {
  whole_task whole;
  const auto id = std::exchange(event.target, {});  // Until it is found, it is a stranger's text.
  audited(store_, std::move(event), [&](registry::transaction& change, audit_event& own) {
    whole = load(change, caller, id);
    own.target = id;
    if (whole.task.is_final())
      throw error{task_not_cancelable,
                  fmt::format("The task is already {}.", name_of(whole.task.state))};
    settle(whole);
    whole.task.updated_at = wall_clock_now();
    save(change, whole);
    change.announce();
  });
  return whole;
}

whole_task inbox::cancel(const std::string& caller, const std::string& id) const {
  return end({caller, "a2a_cancel", id}, caller,
             [](whole_task& whole) { whole.task.state = task_state::cancelled; });
}

whole_task inbox::reject(const std::string& who, const std::string& id,
                         const std::string& reason) const {
  return end({who, "a2a_reject", id, reason}, {}, [&](whole_task& whole) {
    whole.task.state = task_state::rejected;
    whole.task.reason = abbreviated(reason, 2000);
  });
}

whole_task inbox::reply(const std::string& who, const std::string& id,
                        const json& artifacts) const {
  return end({who, "a2a_reply", id, {}, {{"artifacts_sha256", hash_of(artifacts)}}}, {},
             [&](whole_task& whole) {
               whole.task.state = task_state::completed;
               whole.content.artifacts = artifacts;
             });
}

}  // namespace bulkhead::a2a
