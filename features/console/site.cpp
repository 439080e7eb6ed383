#include "features/console/site.hpp"

#include <fmt/core.h>

#include "app/options.hpp"
#include "base/json_text.hpp"
#include "base/names.hpp"
#include "base/offloader.hpp"
#include "base/path.hpp"
#include "base/utf8.hpp"
#include "features/console/downloads.hpp"
#include "features/console/inquiry.hpp"
#include "features/console/page_files.hpp"
#include "messages/mcp.hpp"

namespace bulkhead::console {
namespace {

constexpr std::uint64_t max_body_bytes = 16 * kib;
constexpr std::size_t max_open_inquiries = 64;

http::response refusal_of(const failure& failed) {
  const auto kind = failed.kind;
  return http::refusal(kind == error_class::invalid_argument ? 400
                       : kind == error_class::not_found      ? 404
                       : kind == error_class::conflict       ? 409
                                                             : 503,
                       failed.message);
}

/// Whatever goes wrong is the answer.
void guarded(http_exchange& exchange, const std::function<void()>& work) try {
  work();
} catch (const failure& failed) {
  exchange.respond(refusal_of(failed));
} catch (const cli::usage_error& error) {
  exchange.respond(http::refusal(400, error.what()));
} catch (const std::exception& error) {
  exchange.respond(http::refusal(503, error.what()));
}

void send(http_exchange& exchange, const json& fields) {
  exchange.respond(http::json_response(200, to_line(fields)));
}

/// The key of its target, if the tool has an effect. Throws for one that the page has no use for.
const char* target_of_effect(const json& tool, const json& given) {
  if (tool == "job_cancel") return "job_id";
  if (tool == "fs_undo") return member(given, "dry_run") == true ? nullptr : "change_id";
  if (tool == "fs_changes" || tool == "job_output") return nullptr;
  throw failure{error_class::invalid_argument, "The console does not call that tool."};
}

audit_event event_about(const std::string& who, const std::string& what, const std::string& target,
                        const workspace_figures& place) {
  return {who,
          what,
          target,
          done_here,
          {{"tenant", place.name}, {"root", os::shown_name(place.root)}},
          "allowed"};
}

class site final : public cli::admin_site {
 public:
  explicit site(cli::admin_view& server) : server_(server) {}

  http::response front() const override { return front_page(); }

  bool answer_anyone(const exchange_ptr& exchange) override {
    auto rest = below_path(*exchange);
    const auto section = os::take_name(rest);
    if (exchange->request.method != "GET") return false;
    if (section == "files") exchange->respond(page_file(rest));
    if (section == "downloads") downloads_.answer(exchange, std::string{rest});
    return section == "files" || section == "downloads";
  }

  void answer(const exchange_ptr& exchange, const std::string& who) override {
    const auto& request = exchange->request;
    if (request.method == "GET" && below_path(*exchange) == "state")
      return server_.describe(std::string{request.query("tenant").value_or("")},
                              [exchange](const json& seen) { send(*exchange, seen); });
    if (request.method != "POST" || !below_path(*exchange).starts_with("api/"))
      return exchange->respond(http::refusal(404, "There is nothing here."));
    const auto guard = [](std::uint64_t bytes) {
      return bytes > max_body_bytes ? std::optional{http::refusal(413, "The body is too large.")}
                                    : std::nullopt;
    };
    exchange->read_body(
        guard, [this, exchange, who] { guarded(*exchange, [&] { dispatch(exchange, who); }); });
  }

 private:
  static std::string_view below_path(const http_exchange& exchange) {
    const auto whole = exchange.request.path();
    return whole.substr(std::min(path.size() + 1, whole.size()));
  }

  void dispatch(const exchange_ptr& exchange, const std::string& who) {
    auto parsed = mcp::parse(mcp::frame_of(std::move(exchange->request.body)));
    auto* given = std::get_if<json>(&parsed);
    if (given == nullptr || !given->is_object())
      throw failure{error_class::invalid_argument, "The body must be a JSON object."};
    const auto name = os::name_in_folder(below_path(*exchange));
    if (name == "call") return call_tool(exchange, who, *given);
    if (name == "download") return offer_download(exchange, who, std::move(*given));
    const auto& about = topic_named(name);
    offload(
        exchange,
        [answer = about.answer, asked = inquiry_from(about, who, std::move(*given))] {
          return answer(asked);
        },
        [exchange](const json& fields) { send(*exchange, fields); });
  }

  /// They are made at the first need, since most hosts never have a visitor.
  const topic& topic_named(std::string_view name) {
    if (topics_.empty()) {
      for (const auto each :
           {workspace_topics, job_topics, timeline_topics, permission_topics, governance_topics})
        std::ranges::move(each(), std::back_inserter(topics_));
    }
    const auto found = std::ranges::find(topics_, name, &topic::name);
    if (found != topics_.end() &&
        found->is_for != (server_.has_tenants ? topic::a_person : topic::an_operator))
      return *found;
    throw failure{error_class::not_found, "There is nothing here."};
  }

  inquiry inquiry_from(const topic& about, const std::string& who, json given) const {
    auto parameters = about.parameters;
    if (about.covers != topic::no_workspace)
      parameters.push_back(text_parameter("workspace", about.covers == topic::one_workspace));
    inquiry asked{server_, server_.own_settings(), who, {parameters, std::move(given)}};
    if (about.covers == topic::no_workspace) return asked;
    const auto name = asked.given.text("workspace");
    asked.workspaces = server_.workspaces(name);
    if (name && asked.workspaces.empty())
      throw failure{error_class::not_found,
                    fmt::format("There is no {} {}.", server_.has_tenants ? "tenant" : "workspace",
                                in_quotes(*name))};
    return asked;
  }

  template <class Work, class Then>
  void offload(const exchange_ptr& exchange, Work work, Then then) {
    if (open_ == max_open_inquiries) throw overloaded("The console has too many requests open.");
    ++open_;
    background_.run(std::move(work), [this, exchange, then](auto outcome) {
      --open_;
      guarded(*exchange, [&] { then(outcome.get()); });
    });
  }

  /// What cannot be audited is not done, so the event comes first.
  void call_tool(const exchange_ptr& exchange, const std::string& who, const json& given) {
    const auto& tool = member(given, "tool");
    const auto& own = member(given, "arguments");
    const char* target = target_of_effect(tool, own);
    const auto place = inquiry_from({.covers = topic::one_workspace}, who,
                                    {{"workspace", member(given, "workspace")}})
                           .workspace();
    const auto call = [this, exchange, place, tool, own](bool /*is_audited*/) {
      server_.call_as_operator(exchange, place, tool, own);
    };
    if (target == nullptr) return call(false);
    auto event = event_about(who, tool, text_at(own, target), place);
    for (const char* option : {"since", "partial", "paths"}) {
      if (const auto& value = member(own, option); !value.is_null() && value != false)
        event.details[option] = value;
    }
    offload(
        exchange,
        [&store = server_.grants, event] {
          audited(store, event, [](auto&, auto&) {});
          return true;
        },
        call);
  }

  void offer_download(const exchange_ptr& exchange, const std::string& who, json given) {
    const auto find_and_audit = [asked =
                                     inquiry_from({.covers = topic::one_workspace,
                                                   .parameters = {text_parameter("job_id", true)}},
                                                  who, std::move(given))] {
      auto id = job_meant(asked).id;
      audited(asked.server.grants, event_about(asked.who, "log_download", id, asked.workspace()),
              [](auto&, auto&) {});
      return id;
    };
    offload(exchange, find_and_audit, [this, exchange](const std::string& id) {
      send(*exchange, {{"url", fmt::format("{}/downloads/{}", path,
                                           downloads_.ticket_for(server_.state.job(id)))}});
    });
  }

  cli::admin_view& server_;
  std::vector<topic> topics_;
  downloads downloads_;
  std::size_t open_ = 0;
  os::worker_pool threads_{4};
  os::offloader background_{server_.actors.loop, threads_};
};

}  // namespace

std::unique_ptr<cli::admin_site> open_site(cli::admin_view& server) {
  return std::make_unique<site>(server);
}

}  // namespace bulkhead::console
