#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <future>
#include <list>

#include "base/secret_mask.hpp"
#include "features/gateway/upstream/event_stream.hpp"
#include "features/gateway/upstream/link.hpp"
#include "messages/mcp_http.hpp"
#include "transport/http/client.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_open_posts = 256;
/// Each takes a thread, and a server can ask for any number.
constexpr std::ptrdiff_t max_open_answers = 64;
constexpr std::size_t max_spare_connections = 8;
constexpr std::chrono::hours request_patience{25};  // Its caller gives up first.
constexpr milliseconds notice_patience{5000};
constexpr milliseconds farewell_patience{1000};
constexpr milliseconds first_watch_pause{500};
constexpr milliseconds longest_pause{60'000};
constexpr milliseconds least_resume_pause{100};
constexpr int max_failed_resumes = 4;
constexpr const char* event_stream = "text/event-stream";
constexpr const char* resume_header = "Last-Event-ID";

/// One POST that a thread is working on.
struct open_post {
  std::optional<std::int64_t> id;
  std::stop_source stop;
  bool is_answered = false;  // Its stream is read to the end, so that the connection can be kept.
};

/// The specification has 404 for an unknown session, and many servers send 400.
bool refuses_session(unsigned status) {
  return status == 400 || status == 404;
}

/// A 400 may instead be the server's answer to the request itself. These codes are the ones that
/// servers use to turn a request away unread.
bool is_own_answer(const mcp::server_message& message, std::int64_t id) {
  const auto* reply = std::get_if<mcp::reply>(&message);
  if (reply == nullptr || reply->id != id) return false;
  const auto& code = member(reply->body, "code");
  return code != -32000 && code != -32001 && code != mcp::error_code::invalid_request;
}

/// The GET that takes up the stream of `original`.
http::request resumption_of(const http::request& original, const resume_point& from) {
  http::request request{"GET", original.target, original.headers};
  std::erase_if(request.headers, [](const auto& each) {
    return each.first == "Accept" || each.first == "Content-Type";
  });
  request.headers.insert(request.headers.end(),
                         {{"Accept", event_stream}, {resume_header, from.last_event_id}});
  return request;
}

/// For as long as the stream asked, and at least `least`. False if it was stopped.
bool pause_before_resuming(const resume_point& from, milliseconds least,
                           const std::stop_token& stop) {
  std::mutex own;
  std::unique_lock lock{own};
  return !std::condition_variable_any{}.wait_for(
      lock, stop, std::clamp(from.retry.value_or(least), least, longest_pause),
      [&] { return stop.stop_requested(); });
}

void authorize(http::request& request, const std::optional<std::string>& token) {
  if (token) request.headers.emplace_back("Authorization", "Bearer " + *token);
}

/// A login's token changes, so the redactor of a run cannot know it.
void hide(const std::optional<std::string>& token, std::string& text) {
  if (token) boost::replace_all(text, *token, os::secret_mask::mark);
}

/// One session, shared by the link and its threads.
class conversation {
 public:
  conversation(remote_server remote, std::shared_ptr<link_inbox> inbox)
      : remote_(std::move(remote)), inbox_(std::move(inbox)) {}

  using place = std::list<open_post>::iterator;

  std::optional<place> open(std::optional<std::int64_t> id, bool is_answer = false) {
    const std::lock_guard lock{mutex_};
    if (!id && posts_.size() >= max_open_posts) return std::nullopt;
    const auto is_no_request = [](const open_post& each) { return !each.id; };
    if (is_answer && std::ranges::count_if(posts_, is_no_request) >= max_open_answers)
      return std::nullopt;
    std::size_t answered = 0;
    for (auto& each : posts_) {
      if (each.is_answered && ++answered > max_spare_connections) each.stop.request_stop();
    }
    return posts_.insert(posts_.begin(), {id});
  }

  /// With no id, all of them.
  void hang_up(std::optional<std::int64_t> id) {
    const std::lock_guard lock{mutex_};
    for (auto& each : posts_) {
      if (!id || each.id == id) each.stop.request_stop();
    }
  }

  void post(place own, http::request request) {
    mcp::reply unanswered{own->id.value_or(0)};
    event_stream_reader events;
    try {
      const auto patience = own->id ? milliseconds{request_patience} : notice_patience;
      const bool has_session = add_credentials(request);
      const auto status = exchange(request, bounds_of(own, patience), own, events).status;
      if (refuses_session(status) && has_session) unanswered.kind = mcp::reply::session_gone;
      unanswered.body = status / 100 == 2 ? "it ended its response with no reply"
                                          : fmt::format("it answered HTTP {}", status);
    } catch (const std::exception& error) {
      unanswered.body = error.what();
    }
    if (awaits_reply(own) && !events.reached().last_event_id.empty())
      unanswered = {*own->id, mcp::reply::fault, resume(own, std::move(request), events)};
    if (awaits_reply(own)) inbox_->put(std::move(unanswered));
    const std::lock_guard lock{mutex_};
    posts_.erase(own);
  }

  /// A stream that breaks may have missed a change, or mean that the server has gone.
  void watch(place own, http::request request) {
    add_credentials(request);
    const auto stop = own->stop.get_token();
    resume_point reached;
    for (auto pause = first_watch_pause;; pause = std::min(2 * pause, longest_pause)) {
      const bool resumes = request.method == "GET" && !reached.last_event_id.empty();
      event_stream_reader events{reached};
      try {
        const auto head = exchange(resumes ? resumption_of(request, reached) : request,
                                   {request_patience, mib, stop}, own, events);
        if (head.status < 500 && head.headers.media_type() != event_stream) {
          const bool has_no_such_route =
              pause == first_watch_pause || !refuses_session(head.status);
          if (!resumes && has_no_such_route) return;
          events = event_stream_reader{};  // The next starts afresh.
        }
      } catch (const std::exception&) {
        // Listing again will tell.
      }
      reached = events.reached();
      if (!pause_before_resuming(reached, pause, stop)) return;
      inbox_->put(mcp::lists_changed{});
    }
  }

  void end_session() try {
    http::request request{"DELETE"};
    if (!add_credentials(request)) return;
    if (remote_.login) authorize(request, remote_.login->token());
    os::http_client{remote_.url}.send(request, {farewell_patience});
  } catch (const std::exception&) {
    // It will expire.
  }

 private:
  /// Returns whether there is a session.
  bool add_credentials(http::request& request) {
    request.target = remote_.url.target;
    request.headers.insert(request.headers.end(), remote_.credentials.begin(),
                           remote_.credentials.end());
    const std::lock_guard lock{mutex_};
    if (session_) request.headers.emplace_back(mcp::session_header, *session_);
    return session_.has_value();
  }

  static bool awaits_reply(place own) {
    return own->id && !own->is_answered && !own->stop.stop_requested();
  }

  static os::http_client::bounds bounds_of(place own, milliseconds patience) {
    return {patience, 2 * max_upstream_message_bytes, own->stop.get_token()};
  }

  /// Reads on from where a request's stream ended, until its reply comes. The request may have run,
  /// so it is never sent again. Returns why there is no reply, in case there is none.
  std::string resume(place own, http::request original, event_stream_reader& events) {
    if (const std::lock_guard lock{mutex_}; session_ && !original.headers.get(mcp::session_header))
      original.headers.emplace_back(mcp::session_header, *session_);  // It was `initialize`.
    std::string cause = "it withdrew the event's id";
    for (int failures = 0; failures < max_failed_resumes && awaits_reply(own);) {
      const auto from = events.reached();
      if (from.last_event_id.empty() ||
          !pause_before_resuming(from, least_resume_pause * (1 << failures), own->stop.get_token()))
        break;
      events = event_stream_reader{from};
      try {
        const auto head =
            exchange(resumption_of(original, from), bounds_of(own, request_patience), own, events);
        // A server may end each stream early, to be asked again.
        const bool is_stream = head.status == 200 && head.headers.media_type() == event_stream;
        failures = is_stream ? 0 : failures + 1;
        if (!is_stream) cause = fmt::format("it answered HTTP {}", head.status);
      } catch (const std::exception& error) {
        failures = events.reached().last_event_id == from.last_event_id ? failures + 1 : 0;
        cause = error.what();
      }
    }
    return "its stream ended, and could not be resumed: " + cause;
  }

  /// What is refused for its token has not run, so it is sent again with a new one.
  http::response exchange(const http::request& request, const os::http_client::bounds& limits,
                          place own, event_stream_reader& events) {
    std::string body;
    auto token = remote_.login ? remote_.login->token() : std::nullopt;
    auto head = transfer(request, token, limits, own, events, body);
    if (head.status == 401 && token && (token = remote_.login->token(*token)))
      head = transfer(request, token, limits, own, events, body);
    if (head.status == 401) return head;
    if (!own->id) return head;
    auto message = mcp::decode_from_server(mcp::frame_of(std::move(body)));
    const bool is_about_session =
        request.headers.get(mcp::session_header) &&
        (head.status == 404 || (head.status == 400 && !is_own_answer(message, *own->id)));
    if (!is_about_session) deliver(std::move(message), own);
    return head;
  }

  http::response transfer(http::request request, const std::optional<std::string>& token,
                          const os::http_client::bounds& limits, place own,
                          event_stream_reader& events, std::string& body) {
    authorize(request, token);
    body.clear();
    auto connection = take_connection();
    auto head =
        connection->send(request, limits, [&](const http::response& begun, std::string_view part) {
          note_session(begun);
          if (begun.headers.media_type() != event_stream) {
            body += part;
            return true;
          }
          while (auto event = events.take(part)) {
            hide(token, event->text);
            deliver(mcp::decode_from_server(*event), own);
          }
          // Some servers leave a resumed stream open after its reply.
          return !own->is_answered || request.method == "POST";
        });
    hide(token, body);
    const std::lock_guard lock{mutex_};
    if (connections_.size() < max_spare_connections) connections_.push_back(std::move(connection));
    return head;
  }

  std::unique_ptr<os::http_client> take_connection() {
    const std::lock_guard lock{mutex_};
    if (connections_.empty()) return std::make_unique<os::http_client>(remote_.url);
    auto last = std::move(connections_.back());
    connections_.pop_back();
    return last;
  }

  void note_session(const http::response& head) {
    const std::lock_guard lock{mutex_};
    if (const auto id = head.headers.get(mcp::session_header);
        id && !session_ && head.status == 200)
      session_ = *id;
  }

  void deliver(mcp::server_message message, place own) {
    if (const auto* reply = std::get_if<mcp::reply>(&message);
        reply != nullptr && reply->id == own->id) {
      const std::lock_guard lock{mutex_};
      own->is_answered = true;
    }
    inbox_->put(std::move(message));
  }

  const remote_server remote_;
  const std::shared_ptr<link_inbox> inbox_;
  std::mutex mutex_;
  std::optional<std::string> session_;
  std::list<open_post> posts_;  // The newest first.
  std::vector<std::unique_ptr<os::http_client>> connections_;
};

http::request post_of(const json& message, http::header_list headers) {
  headers.insert(headers.end(), {{"Content-Type", "application/json"},
                                 {"Accept", "application/json, text/event-stream"}});
  return {"POST", {}, std::move(headers), to_line(message)};
}

class http_link final : public upstream_link {
 public:
  http_link(std::shared_ptr<conversation> talk, os::worker_pool& threads)
      : talk_(std::move(talk)), threads_(threads) {}

  ~http_link() override {
    talk_->hang_up({});
    try {
      threads_.run([talk = talk_] { talk->end_session(); });
    } catch (const std::system_error&) {
      // With no thread to be had, the session is left to expire.
    }
  }

  void send(const json& message, http::header_list headers) override {
    const bool is_request = message.contains("id") && message.contains("method");
    const auto own =
        talk_->open(is_request ? std::optional<std::int64_t>{message["id"]} : std::nullopt,
                    !message.contains("method"));
    if (!own) return;
    if (const auto revision = headers.get(mcp::revision_header))
      revision_ = {{mcp::revision_header, std::string{*revision}}};
    const auto before = handshake_;
    std::shared_ptr<std::promise<void>> done;  // Its end is the signal.
    if (member(message, "method") == "notifications/initialized")
      handshake_ = (done = std::make_shared<std::promise<void>>())->get_future();
    threads_.run([talk = talk_, own, before, done, request = post_of(message, std::move(headers))] {
      if (before.valid()) before.wait();
      talk->post(*own, request);
    });
  }

  void cancel(std::int64_t id, mcp::era era) override {
    talk_->hang_up(id);
    if (era == mcp::era::handshake) send(cancellation_of(id), revision_);
  }

  void watch(const std::optional<json>& listen_request, http::header_list headers) override {
    auto request = listen_request ? post_of(*listen_request, std::move(headers))
                                  : http::request{"GET", {}, std::move(headers)};
    if (!listen_request) request.headers.emplace_back("Accept", event_stream);
    threads_.run([talk = talk_, own = talk_->open({}).value(), before = handshake_, request] {
      if (before.valid()) before.wait();
      talk->watch(own, request);
    });
  }

 private:
  std::shared_ptr<conversation> talk_;
  os::worker_pool& threads_;
  http::header_list revision_;
  std::shared_future<void> handshake_;  // Some servers refuse what overtakes its last message.
};

}  // namespace

std::unique_ptr<upstream_link> link_to(const remote_server& remote, const link_means& means,
                                       std::shared_ptr<link_inbox> inbox) {
  return std::make_unique<http_link>(std::make_shared<conversation>(remote, std::move(inbox)),
                                     means.threads);
}

}  // namespace bulkhead
