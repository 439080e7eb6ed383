#include "features/gateway/upstream/client.hpp"

#include <fmt/core.h>

#include "base/json_text.hpp"
#include "messages/mcp_http.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_pages = 1000;
constexpr int max_repeats = 2;

/// A fault's words are our own.
link_ending ending_of(const std::string& step, const mcp::reply& answer) {
  if (answer.kind == mcp::reply::wants_input) return {fmt::format("it asks for input at {}", step)};
  if (answer.kind != mcp::reply::error)
    return {fmt::format("at {}, {}", step, answer.body.get<std::string>()),
            {},
            answer.kind == mcp::reply::session_gone};
  return {fmt::format("it refused {}", step), answer.body["message"]};
}

}  // namespace

// `initialize` goes first: some servers of its era die of, or ignore, any other first message,
// while those of the stateless era answer it with an error.
std::shared_ptr<upstream_client> upstream_client::start(const upstream_setup& setup,
                                                        const surroundings& around,
                                                        listener owner) {
  auto made = std::make_shared<upstream_client>();
  made->owner_ = std::move(owner);
  made->own_capabilities_ = mcp::client_capabilities(setup.may_ask_user);
  auto waker = around.make_waker([weak = made->weak_from_this()] {
    if (const auto self = weak.lock()) self->read_inbox();
  });
  made->reading_ = std::move(waker.interest);
  made->inbox_ = std::make_shared<link_inbox>(std::move(waker.wake));
  made->link_ = std::visit(
      [&](const auto& way) { return link_to(way, around.means, made->inbox_); }, setup.way);
  made->ask("initialize", mcp::initialize_params(made->own_capabilities_),
            {[self = made.get()](const mcp::reply& answer) { self->greeted(answer); }});
  return made;
}

upstream_client::~upstream_client() {
  if (inbox_) inbox_->close();
}

void upstream_client::greeted(const mcp::reply& answer) {
  if (answer.kind != mcp::reply::result) {
    era_ = mcp::era::stateless;
    revision_ = mcp::stateless_revision;
    ask("server/discover", json::object(),
        {[this, refusal = ending_of("initialize", answer)](const mcp::reply& second) {
          discovered(second, refusal);
        }});
    return;
  }
  const auto& revision = member(answer.body, "protocolVersion");
  if (!revision.is_string() || !mcp::is_revision(revision.get<std::string>()))
    return fail({"it speaks no revision of MCP that we do", revision.dump()});
  revision_ = revision;
  capabilities_ = member(answer.body, "capabilities");
  server_info_ = member(answer.body, "serverInfo");
  const auto done = mcp::notification("notifications/initialized");
  link_->send(done, headers_for(done));
  begin_serving();
}

void upstream_client::discovered(const mcp::reply& answer, const link_ending& earlier_refusal) {
  const auto& revisions = member(answer.body, "supportedVersions");
  if (answer.kind != mcp::reply::result ||
      std::count(revisions.begin(), revisions.end(), revision_) == 0)
    return fail(earlier_refusal);
  capabilities_ = member(answer.body, "capabilities");
  server_info_ = member(member(answer.body, "_meta"), mcp::server_info_key);
  begin_serving();
}

void upstream_client::begin_serving() {
  auto wanted = json::object();
  for (const auto& kind : mcp::item_kinds) {
    if (member(member(capabilities_, kind.capability), "listChanged") == true)
      wanted[fmt::format("{}ListChanged", kind.capability)] = true;
  }
  if (!wanted.empty()) {
    const auto request =
        mcp::request_to_server(++last_id_, era_, "subscriptions/listen",
                               {{"notifications", wanted}}, own_capabilities_, false);
    link_->watch(
        era_ == mcp::era::stateless ? std::optional<json>{std::in_place, request} : std::nullopt,
        headers_for(request));
  }
  list();
}

http::header_list upstream_client::headers_for(const json& message) const {
  auto headers = era_ == mcp::era::stateless && message.contains("method") ? mcp::mirror_of(message)
                                                                           : http::header_list{};
  if (!revision_.empty()) headers.emplace_back(mcp::revision_header, revision_);
  return headers;
}

std::int64_t upstream_client::ask(const std::string& method, json params, asker from,
                                  const mirrored_arguments& mirrored) {
  const auto id = ++last_id_;
  const auto request = mcp::request_to_server(id, era_, method, std::move(params),
                                              own_capabilities_, from.on_progress != nullptr);
  auto headers = headers_for(request);
  const auto& arguments = member(request["params"], "arguments");
  for (const auto& [name, place] : mirrored) {
    if (era_ == mcp::era::handshake || !arguments.contains(place) || arguments[place].is_null())
      continue;
    const auto& value = arguments[place];
    headers.emplace_back("Mcp-Param-" + name, mcp::header_value(as_text(value)));
  }
  pending_.emplace(id, std::move(from));
  link_->send(request, std::move(headers));
  return id;
}

void upstream_client::cancel(std::int64_t id) {
  if (pending_.erase(id) > 0) link_->cancel(id, era_);
}

void upstream_client::read_inbox() {
  for (auto& item : inbox_->take()) {
    if (auto* message = std::get_if<mcp::server_message>(&item)) {
      handle(std::move(*message));
    } else {
      fail(std::get<link_ending>(item));
    }
  }
}

void upstream_client::handle(mcp::server_message message) {
  if (auto* reply = std::get_if<mcp::reply>(&message)) {
    const auto asked = pending_.extract(reply->id);
    asked.empty() ? inbox_->note_unasked(1) : asked.mapped().on_reply(std::move(*reply));
  } else if (auto* note = std::get_if<mcp::progress_note>(&message)) {
    const auto asked = pending_.find(note->id);
    if (asked != pending_.end() && asked->second.on_progress)
      asked->second.on_progress(std::move(note->fields));
  } else if (const auto* request = std::get_if<mcp::server_request>(&message)) {
    take_request(*request);
  } else if (!capabilities_.is_null()) {
    if (listing_) listing_->is_stale = true;
    if (const auto tell = owner_.on_stale) tell();
  }
}

void upstream_client::take_request(const mcp::server_request& request) {
  const auto respond = [weak = weak_from_this()](const json& response) {
    if (const auto self = weak.lock()) self->link_->send(response, self->headers_for(response));
  };
  if (request.method != mcp::elicit_method || own_capabilities_.empty())
    return respond(mcp::answer_to(request));
  const auto take = [respond, id = request.id](json result) {
    respond(mcp::response_to(id, std::move(result)));
  };
  const auto ask_user = owner_.on_question;
  ask_user ? ask_user(request.params, take) : take(unanswered_question());
}

void upstream_client::list() {
  if (listing_) return;
  listing_ = listing{};
  ask_for_page({});
}

void upstream_client::ask_for_page(const json& cursor) {
  for (auto& index = listing_->kind; index < mcp::item_kinds.size(); ++index) {
    const auto& kind = mcp::item_kinds.at(index);
    listing_->lists.emplace(kind.field, json::array());
    const bool is_wanted = owner_.wants_resources || std::string_view{kind.field} != "resources";
    if (!is_wanted || !capabilities_.contains(kind.capability)) continue;
    ask(kind.list_method, cursor.is_null() ? json::object() : json{{"cursor", cursor}},
        {[this](mcp::reply page) { add_page(std::move(page)); }});
    return;
  }
  if (listing_->is_stale && listing_->repeats < max_repeats) {
    listing_ = listing{.repeats = listing_->repeats + 1};
    return ask_for_page({});
  }
  auto done = std::move(*listing_);
  listing_.reset();
  if (const auto tell = owner_.on_lists) tell(std::move(done.lists));
  if (const auto tell = owner_.on_stale; tell && done.is_stale) tell();
}

void upstream_client::add_page(mcp::reply page) {
  const auto& kind = mcp::item_kinds.at(listing_->kind);
  const auto refuse = [&](std::string_view problem) {
    fail({fmt::format("its {} {}", kind.list_method, problem)});
  };
  if (page.kind == mcp::reply::error && page.body["code"] == mcp::error_code::method_not_found) {
    page.body = {{kind.list_key, json::array()}};
  } else if (page.kind != mcp::reply::result) {
    return fail(ending_of(kind.list_method, page));
  }
  auto& items = page.body[kind.list_key];
  auto& all = listing_->lists[kind.field];
  if (!items.is_array()) return refuse("is malformed");
  for (auto& item : items) {
    if (!member(item, kind.name_key).is_string()) return refuse("is malformed");
    all.push_back(std::move(item));
  }
  if (all.size() > max_items || (listing_->bytes += page.bytes) > max_manifest_bytes)
    return refuse(fmt::format("is over the limit of {} items, or of {} bytes in all", max_items,
                              max_manifest_bytes));
  const auto& cursor = member(page.body, "nextCursor");
  if (!cursor.is_string()) {
    ++listing_->kind;
    listing_->cursors.clear();
    return ask_for_page({});
  }
  if (!listing_->cursors.insert(cursor).second) return refuse("repeats a cursor");
  if (listing_->cursors.size() >= max_pages)
    return refuse(fmt::format("has over {} pages", max_pages));
  ask_for_page(cursor);
}

void upstream_client::fail(link_ending ending) {
  ending.refusals = refusals();
  if (const auto tell = std::exchange(owner_, {}).on_failure) tell(ending);
}

}  // namespace bulkhead
