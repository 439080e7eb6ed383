/// Where a tenant's connections, which are plain objects on its loop, meet its actors.

#include "actors/actor.hpp"
#include "actors/spawn.hpp"

namespace bulkhead {
namespace {

class routed_session;

/// Tells each new budget what the last one knew, and brings answers to their connections.
class routed_group final : public tenant_group {
 public:
  routed_group(services& shared, tenant_ptr tenant, bool drives_jobs, standby* successor)
      : tenant_group(std::move(tenant)),
        shared_(shared),
        successor_(successor),
        drives_jobs_(drives_jobs) {}
  ~routed_group() override;

  void open(const router_actor& address);
  void adopt(budget_actor budget);

  std::unique_ptr<session_link> open_session(session_link::listener& listener) override;
  void close_session(std::uint64_t id);
  void stop_driving_jobs() override;

  routed_session* find(std::uint64_t session) const {
    const auto found = links_.find(session);
    return found == links_.end() ? nullptr : found->second;
  }
  void ask_anyone(const side_question& question) const;
  const router_actor& address() const { return address_.handle(); }

 private:
  services& shared_;
  standby* const successor_;
  bool drives_jobs_;
  child<router_actor> address_;
  budget_actor budget_;  // The newest, which may have died.
  std::uint64_t sessions_opened_ = 0;
  std::map<std::uint64_t, routed_session*> links_;
};

/// Calls that come between two session actors are held for the next. The connection bounds them.
class routed_session final : public session_link {
 public:
  routed_session(routed_group& owner, std::uint64_t id, listener& client)
      : client(client), owner_(owner), id_(id) {}
  ~routed_session() override { owner_.close_session(id_); }

  void start(std::uint64_t number, std::string name, json arguments, call_listener hears) override {
    held_.push_back({ticket_for(number, hears), std::move(name), std::move(arguments)});
    deliver();
  }

  void refuse(std::uint64_t number, failure cause) override {
    ticket_for(number, {})->answer({.error = std::move(cause)});
  }

  void stop(std::uint64_t number) override {
    if (session_) return interrupt(session_, stop_call{number});
    std::erase_if(held_, [&](const start_call& each) {
      if (each.ticket->id.number == number) each.ticket->answer({.error = stopped_before_start()});
      return each.ticket->id.number == number;
    });
  }

  void attach(session_actor session) {
    session_ = std::move(session);
    deliver();
  }

  void detach(caf::actor_id ended) {
    if (session_ && session_.id() == ended) session_ = nullptr;
  }

  listener& client;

 private:
  shared_ticket ticket_for(std::uint64_t number, call_listener hears) const {
    return std::make_shared<call_ticket>(caf::actor_cast<caf::actor>(owner_.address()),
                                         call_id{id_, number}, hears);
  }

  void deliver() {
    if (!session_) return;
    for (auto& call : held_) {
      const auto ticket = call.ticket;
      if (!offer(session_, std::move(call))) ticket->answer({.error = mailbox_full("session")});
    }
    held_.clear();
  }

  routed_group& owner_;
  const std::uint64_t id_;
  session_actor session_;
  std::vector<start_call> held_;
};

/// It runs on the loop of the connections, so it can call them.
class router : actor {
 public:
  using handle = router_actor;

  router(actor_context context, std::weak_ptr<routed_group> owner)
      : actor(std::move(context), {}), owner_(std::move(owner)) {}

  handle::behavior_type make_behavior() {
    return {
        [this](budget_started& started) {
          if (const auto owner = owner_.lock()) owner->adopt(std::move(started.budget));
        },
        [this](session_started& started) {
          if (auto* to = find(started.session)) to->attach(std::move(started.actor));
        },
        [this](session_ended ended) {
          if (auto* to = find(ended.session)) to->detach(ended.actor);
        },
        [this](const call_progressed& news) {
          if (auto* to = find(news.id.session)) to->client.progressed(news.id.number, news.fields);
        },
        [this](user_asked& news) {
          if (auto* to = news.id ? find(news.id->session) : nullptr)
            to->client.asked(news.id->number, std::move(news.question));
          if (const auto owner = news.id ? nullptr : owner_.lock())
            owner->ask_anyone(news.question);
        },
        [this](call_answered& answer) {
          if (auto* to = find(answer.id.session))
            to->client.answered(answer.id.number, std::move(answer.result), answer.started_at);
        },
        [this](woken wake) { resume(wake); },
    };
  }

 private:
  routed_session* find(std::uint64_t session) const {
    const auto owner = owner_.lock();
    return owner ? owner->find(session) : nullptr;
  }

  const std::weak_ptr<routed_group> owner_;
};

void routed_group::open(const router_actor& address) {
  address_ = child{address};
  shared_.groups.with([&](auto& listed) { listed[context->group] = {context, drives_jobs_}; });
  notify(shared_.supervisor, start_tenant{context->group, address});
}

routed_group::~routed_group() {
  notify(shared_.supervisor, stop_tenant{context->group});
  if (drives_jobs_) return;  // It is going with the runtime, which has a last use for its listing.
  const bool is_replaced = shared_.groups.with([&](auto& listed) {
    listed.erase(context->group);
    return std::ranges::any_of(listed, [&](const auto& other) {
      return other.second.drives_jobs && other.second.context->place.tenant == place.tenant;
    });
  });
  // Its queued jobs are to wait, also when we have gone.
  if (successor_ != nullptr && !is_replaced) successor_->release(place.tenant);
}

void routed_group::adopt(budget_actor budget) {
  budget_ = std::move(budget);
  notify(budget_, drive_jobs{drives_jobs_});
  for (const auto& [id, open] : links_) notify(budget_, set_session{id, true});
}

std::unique_ptr<session_link> routed_group::open_session(session_link::listener& listener) {
  auto made = std::make_unique<routed_session>(*this, ++sessions_opened_, listener);
  links_[sessions_opened_] = made.get();
  if (budget_) notify(budget_, set_session{sessions_opened_, true});
  return made;
}

void routed_group::ask_anyone(const side_question& question) const {
  for (const auto& [id, open] : links_) open->client.asked(std::nullopt, question);
}

void routed_group::close_session(std::uint64_t id) {
  links_.erase(id);
  if (budget_) notify(budget_, set_session{id, false});
}

void routed_group::stop_driving_jobs() {
  drives_jobs_ = false;
  shared_.groups.with([&](auto& listed) { listed.at(context->group).drives_jobs = false; });
  if (budget_) notify(budget_, drive_jobs{false});
}

}  // namespace

std::shared_ptr<tenant_group> start_group(services& shared, tenant_ptr tenant, bool drives_jobs,
                                          standby* successor) {
  auto made = std::make_shared<routed_group>(shared, std::move(tenant), drives_jobs, successor);
  made->open(spawn<router>(shared, made->context, std::weak_ptr{made}));
  return made;
}

}  // namespace bulkhead
