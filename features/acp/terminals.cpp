#include "features/acp/terminals.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"
#include "features/acp/methods.hpp"

namespace bulkhead::acp {
namespace {

constexpr std::size_t max_open = 64;
constexpr std::size_t max_retired = 64;
constexpr std::size_t max_embeddings = 8;  // Of one terminal.
constexpr std::size_t shown_bytes = 16 * kib;
constexpr milliseconds between_looks{250};

std::string_view tail_of(const std::string& text, std::size_t max_bytes) {
  return std::string_view{text}.substr(
      text.size() > max_bytes ? boundary_at_or_after(text, text.size() - max_bytes) : 0);
}

/// In JSON a control character takes six bytes.
std::string_view tail_that_fits(const std::string& text, std::size_t max_bytes) {
  const auto tail = tail_of(text, max_bytes);
  return to_line(tail).size() < max_event_bytes - kib ? tail : tail_of(text, max_event_bytes / 8);
}

/// Editors render Markdown, and only a longer fence keeps backticks from ending the block.
std::string as_code_block(std::string_view text) {
  std::size_t longest = 2;
  for (std::size_t run = 0; const char each : text) {
    run = each == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  const std::string fence(longest + 1, '`');
  return fmt::format("{0}\n{1}{2}{0}", fence, text, text.ends_with('\n') ? "" : "\n");
}

std::string terminal_in(const json& item) {
  const auto& id = member(item, "terminalId");
  return member(item, "type") == "terminal" && id.is_string() ? id : "";
}

/// One of our own, which has no id.
event request_about(const std::string& id, const char* name, json params = json::object()) {
  params["terminalId"] = id;
  return {event::form::request, nullptr, name, std::move(params)};
}

}  // namespace

void terminals::serve(const event& request) {
  if (request.method == method::create) return create(request);
  const auto& id = member(request.payload, "terminalId");
  const auto found = id.is_string() ? known_.find(id) : known_.end();
  if (found != known_.end() && !found->second.is_released &&
      found->second.session == member(request.payload, "sessionId"))
    return use(request, id);
  out_.to_agent(
      error_for(request.id, error_code::resource_not_found, "This session has no such terminal."));
}

void terminals::create(const event& request) {
  if (is_closed_ || creating_ + open_ >= max_open) {
    return out_.to_agent(error_for(
        request.id, error_code::internal_error,
        is_closed_
            ? "The editor has gone."
            : fmt::format("{} terminals are open, which is the limit. Release one.", max_open)));
  }
  ++creating_;
  calls_.start(request, [this, request](event response) {
    --creating_;
    if (response.shape == event::form::result) {
      adopt(request, response.payload);
      response.payload = json{{"terminalId", response.payload.at("job_id")}};
    }
    out_.to_agent(response);
    out_.on_gone();
  });
}

void terminals::adopt(const event& request, const json& created) {
  const std::string id = created.at("job_id");
  const auto& limit = member(request.payload, "outputByteLimit");
  auto& made =
      known_[id] = {member(request.payload, "sessionId"), created.at("command"),
                    limit.is_number_unsigned() ? std::min(limit.get<std::size_t>(), max_text_bytes)
                                               : max_text_bytes};
  ++open_;
  if (is_closed_) return close();
  // The agent gets this long to embed it.
  made.next_look = loop_.after(between_looks, [this, id] {
    note(id, known_.at(id).snapshot);
    follow(id);
  });
}

void terminals::use(const event& request, const std::string& id) {
  auto& used = known_.at(id);
  used.is_released = request.method == method::release;
  calls_.start(request, [this, id, asked = request.method,
                         limit = used.byte_limit](event response) {
    if (response.shape == event::form::result) {
      const auto now = std::exchange(response.payload, json::object());
      note(id, now);  // First, so that the editor has it before the turn ends.
      if (asked == method::wait) response.payload = now.at("exitStatus");
      if (asked == method::output) {
        const auto& output = now["output"].get_ref<const std::string&>();
        const auto tail = tail_that_fits(output, limit);
        response.payload = {{"output", tail},
                            {"truncated", now["truncated"] == true || tail.size() < output.size()}};
        set_if_present(response.payload, "exitStatus", get_if_present<json>(now, "exitStatus"));
      }
    }
    if (!response.id.is_null()) out_.to_agent(response);
    if (asked != method::release) return;
    if (response.shape == event::form::result || is_closed_) return retire(id);
    known_.at(id).is_released = false;
  });
}

void terminals::follow(const std::string& id) {
  const auto found = known_.find(id);
  if (found == known_.end() || found->second.is_released ||
      found->second.snapshot.contains("exitStatus"))
    return;
  const auto later = [this, id] {
    if (known_.contains(id))
      known_.at(id).next_look = loop_.after(between_looks, [this, id] { follow(id); });
  };
  if (!calls_.has_room() || out_.is_editor_behind()) return later();
  calls_.start(request_about(id, follow_method, {{"bytes", found->second.snapshot["bytes"]}}),
               [=, this](event response) {
                 if (response.shape == event::form::result) note(id, std::move(response.payload));
                 later();
               });
}

void terminals::note(const std::string& id, json snapshot) {
  if (!known_.contains(id)) return;
  auto& noted = known_.at(id);
  const auto age_of = [](const json& each) {
    return std::pair{each["bytes"].get<std::uint64_t>(), each.contains("exitStatus")};
  };
  const bool is_newer = age_of(snapshot) > age_of(noted.snapshot);
  if (is_newer) noted.snapshot = std::move(snapshot);
  if (is_newer || !noted.was_shown) show(id);
}

void terminals::show(const std::string& id) {
  auto& shown = known_.at(id);
  const bool is_announced = std::exchange(shown.was_shown, true);
  if (!is_announced) shown.shown_in[id] = json::array({{{"type", "terminal"}, {"terminalId", id}}});
  for (const auto& [tool_call, content] : shown.shown_in) {
    json update{{"sessionUpdate", is_announced ? "tool_call_update" : "tool_call"},
                {"toolCallId", tool_call},
                {"content", rendered(shown.session, content)}};
    if (tool_call == id) {
      const auto& exit = member(shown.snapshot, "exitStatus");
      update["status"] = exit.is_null()                  ? "in_progress"
                         : member(exit, "exitCode") == 0 ? "completed"
                                                         : "failed";
      if (!is_announced) update.update({{"title", printable(shown.command)}, {"kind", "execute"}});
    }
    out_.to_editor({event::form::notification,
                    {},
                    method::update,
                    {{"sessionId", shown.session}, {"update", std::move(update)}}});
  }
}

void terminals::retire(const std::string& id) {
  known_.at(id).next_look.reset();
  retired_.push_back(id);
  if (retired_.size() > max_retired) {
    known_.erase(retired_.front());
    retired_.pop_front();
  }
  --open_;
  out_.on_gone();
}

json terminals::rendered(const json& session, json content) const {
  std::size_t room = 4 * shown_bytes;  // For all of them together.
  for (auto& item : content) {
    if (member(item, "type") != "terminal") continue;
    const auto found = known_.find(terminal_in(item));
    std::string text = "(This terminal is gone.)";
    if (found != known_.end() && found->second.session == session) {
      const auto output = tail_of(found->second.snapshot["output"].get_ref<const std::string&>(),
                                  std::min(room, shown_bytes));
      room -= output.size();
      text = as_code_block(output);
    }
    item = {{"type", "content"}, {"content", {{"type", "text"}, {"text", std::move(text)}}}};
  }
  return content;
}

void terminals::embed(const json& session, json& tool_call) {
  const auto& id = member(tool_call, "toolCallId");
  if (!id.is_string() || !member(tool_call, "content").is_array()) return;
  auto& content = tool_call["content"];
  for (auto& [terminal_id, each] : known_) {
    if (each.session != session) continue;
    each.shown_in.erase(id);  // New content replaces the old.
    const auto is_it = [&wanted = terminal_id](const json& item) {
      return terminal_in(item) == wanted;
    };
    if (each.shown_in.size() < max_embeddings &&
        std::any_of(content.begin(), content.end(), is_it)) {
      each.shown_in[id] = content;
      each.was_shown = true;
    }
  }
  content = rendered(session, std::move(content));
}

void terminals::close() {
  is_closed_ = true;
  for (const auto& [id, each] : known_) {
    if (!each.is_released) use(request_about(id, method::release), id);
  }
}

}  // namespace bulkhead::acp
