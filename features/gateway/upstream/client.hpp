#pragma once

#include <map>
#include <set>

#include "features/gateway/catalog/schemas.hpp"
#include "features/gateway/upstream/link.hpp"

namespace bulkhead {

inline json unanswered_question() {
  return {{"action", "cancel"}};
}

/// An MCP client of one run of an outside server, in either era. It has no timer: its owner bounds
/// every wait. For the loop's thread only.
class upstream_client : public std::enable_shared_from_this<upstream_client> {
 public:
  struct surroundings {
    link_means means;
    /// Has the step run on the owner's thread.
    std::function<os::waker(std::function<void()> step)> make_waker;
  };

  using answer_taker = std::function<void(json result)>;

  struct listener {
    std::function<void(json lists)> on_lists;  // After the handshake, and after each `list`.
    std::function<void()> on_stale;
    std::function<void(const link_ending&)> on_failure;  // It is of no more use.
    std::function<void(const json& params, answer_taker)>
        on_question;              // Without it, each is cancelled.
    bool wants_resources = true;  // If not, that list is left empty. Templates are always read.
  };

  struct asker {
    std::function<void(mcp::reply)> on_reply;
    std::function<void(json)> on_progress;  // Empty if none is wanted.
  };

  static std::shared_ptr<upstream_client> start(const upstream_setup& setup,
                                                const surroundings& around, listener owner);

  upstream_client() = default;
  upstream_client(const upstream_client&) = delete;
  upstream_client& operator=(const upstream_client&) = delete;
  ~upstream_client();

  /// Returns our id for it.
  std::int64_t ask(const std::string& method, json params, asker from,
                   const mirrored_arguments& mirrored = {});
  /// Harmless if it has been answered.
  void cancel(std::int64_t id);

  /// Reads every page of every list, unless it is doing so already.
  void list();

  /// From now on it tells only those who have asked something.
  void disown() { owner_ = {}; }

  std::vector<blocked_access> refusals() const { return link_->refusals(); }
  std::size_t known_refusals() const { return link_->known_refusals(); }
  const json& server_info() const { return server_info_; }

 private:
  struct listing {
    json lists = json::object();
    std::size_t kind = 0;
    std::set<std::string> cursors;
    std::size_t bytes = 0;
    int repeats = 0;
    bool is_stale = false;
  };

  void read_inbox();
  void handle(mcp::server_message message);
  void greeted(const mcp::reply& answer);
  void discovered(const mcp::reply& answer, const link_ending& earlier_refusal);
  void begin_serving();
  void ask_for_page(const json& cursor);
  void add_page(mcp::reply page);
  void take_request(const mcp::server_request& request);
  void fail(link_ending ending);
  http::header_list headers_for(const json& message) const;

  listener owner_;
  os::subscription reading_;
  std::shared_ptr<link_inbox> inbox_;
  std::unique_ptr<upstream_link> link_;
  mcp::era era_ = mcp::era::handshake;
  std::string revision_;  // Empty until it is agreed.
  json own_capabilities_;
  json capabilities_;
  json server_info_;
  std::int64_t last_id_ = 0;
  std::map<std::int64_t, asker> pending_;
  std::optional<listing> listing_;
};

}  // namespace bulkhead
