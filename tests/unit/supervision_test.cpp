#include <pthread.h>

#include "actors/actor_kind.hpp"
#include "app/server.hpp"
#include "base/random_id.hpp"
#include "cli/wiring.hpp"
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// The real tree in this process, so that a test can kill its actors.
class tree {
 public:
  tree()
      : settings_(cli::adopt_settings({.config = place.config,
                                       .state_dir = place.state,
                                       .roots = {place.root},
                                       .sandbox = false,
                                       .runner_kinds = cli::runners_of(cli::all_parts())})) {}

  // On a busy machine, calls wait long for a shared slot.
  const scratch place{"limits.max_queue_ms = 60000"};

  int begin(const std::string& tool, json arguments = json::object()) {
    const int id = ++last_id_;
    if (arguments.contains("command")) arguments["env"] = place.environment();
    server_.client.receive({call_request(id, tool, std::move(arguments)).dump()},
                           {.finish = [this, id](const auto& reply) {
                             if (reply) replies_.emplace(id, json::parse(*reply));
                           }});
    return id;
  }

  void cancel(int id) { server_.client.cancel(id); }

  tool_reply await(int id) {
    REQUIRE(run_until([&] { return replies_.contains(id); }));
    REQUIRE(replies_.count(id) == 1);
    return tool_reply{replies_.find(id)->second};
  }

  tool_reply call(const std::string& tool, json arguments = json::object()) {
    return await(begin(tool, std::move(arguments)));
  }

  bool run_until(const std::function<bool()>& condition) {
    return eventually([&] {
      server_.loop.run_ready();
      return condition();
    });
  }

  bool status_becomes(const char* pointer, int value) {
    return run_until([&] {
      return call("runtime_status").structured.value(json::json_pointer{pointer}, -1) == value;
    });
  }

  void kill(const actor_kind& kind) {
    REQUIRE(run_until([&] { return server_.actors.kill_one({.victims = {kind.name}}); }));
  }

  runtime& actors() { return server_.actors; }

  std::shared_ptr<tenant_group> add_tenant(const std::string& name, actor_loop* loop = nullptr) {
    return server_.actors.add_tenant({name, settings_, state_.folder, server_.keeper},
                                     {.loop = loop});
  }

  /// As another server would. The store's actor must be idle.
  void submit_directly(const job& record, const launch& command) {
    state_.jobs.submit(record, command, {});
  }

 private:
  settings settings_;
  cli::opened_state state_{settings_};
  std::multimap<int, json> replies_;
  cli::workspace_server server_{
      cli::all_parts(), settings_, state_, {.tenant = "test", .keeper = BULKHEAD_KEEPER}};
  int last_id_ = 0;
};

/// While it lasts no thread can start in this process, since none can have such a stack.
class thread_shortage {
 public:
  thread_shortage() {
    ::pthread_getattr_default_np(&usual_);
    pthread_attr_t vast;
    ::pthread_attr_init(&vast);
    ::pthread_attr_setstacksize(&vast, std::size_t{1} << 60);
    REQUIRE(::pthread_setattr_default_np(&vast) == 0);
  }
  thread_shortage(const thread_shortage&) = delete;
  thread_shortage& operator=(const thread_shortage&) = delete;
  ~thread_shortage() { ::pthread_setattr_default_np(&usual_); }

 private:
  pthread_attr_t usual_{};
};

}  // namespace

TEST_CASE("a crash anywhere above a call answers it once, kills its command and frees its slot") {
  const auto victim = GENERATE(kinds::call, kinds::session, kinds::budget, kinds::tenant);
  CAPTURE(victim.name);
  tree server;
  const int id = server.begin("shell_run", {{"command", "echo $$ >> runs; sleep 600"}});
  REQUIRE(server.run_until([&] { return server.place.has_file("runs"); }));
  const auto shell = server.place.await_pids("runs").front();

  server.kill(victim);

  const auto reply = server.await(id);
  CHECK(reply.error == "actor_crashed");
  CHECK_THAT(reply.text, has("may have taken effect"));
  CHECK(eventually([&] { return !is_alive(shell); }));
  CHECK(server.status_becomes("/calls/running", 0));
  CHECK(server.status_becomes("/actors/live", 6));
  CHECK(server.call("shell_run", {{"command", "wc -l < runs"}})["stdout"] == "1\n");
}

TEST_CASE("a call that crashes after committing a job names it") {
  tree server;
  const int id =
      server.begin("job_start", {{"command", "touch ran; sleep 600"}, {"wait_ms", 30'000}});
  REQUIRE(server.run_until([&] { return server.place.has_file("ran"); }));

  server.kill(kinds::call);

  const auto reply = server.await(id);
  CHECK(reply.error == "actor_crashed");
  CHECK(server.call("job_status", {{"job_id", reply["job_id"]}})["state"] == "running");
}

TEST_CASE("a job and a call that waits for it notice nothing of a job or store restart") {
  const auto victim = GENERATE(kinds::job, kinds::store);
  CAPTURE(victim.name);
  tree server;
  const auto job =
      server.call("job_start", {{"command", "echo >> runs;" + until_exists("go") + "; exit 7"}});
  const int waiting = server.begin("job_status", {{"job_id", job["job_id"]}, {"wait_ms", 30'000}});
  REQUIRE(server.status_becomes("/calls/awaiting_jobs", 1));

  server.kill(victim);
  REQUIRE(server.status_becomes("/actors/restarts", 1));
  server.place.touch("go");

  const auto ended = server.await(waiting);
  CHECK(ended["exit_code"] == 7);
  CHECK(server.place.read("runs") == "\n");
  CHECK(server.status_becomes("/actors/live", 6));
}

TEST_CASE("a job whose actor could not get a thread starts once there is one") {
  tree server;
  REQUIRE(server.call("job_list").error.empty());
  const job record{.id = os::new_job_id(), .tenant = "test"};
  const launch command{.command = "touch ran",
                       .cwd = server.place.root,
                       .env = server.place.environment(),
                       .max_log_bytes = 1024};
  {
    const thread_shortage shortage;
    // A call would leave a worker behind, for the job's actor to use.
    server.submit_directly(record, command);
    REQUIRE(server.run_until([&] {
      return std::ranges::any_of(server.place.events(),
                                 [](const json& event) { return event["event"] == "job_state"; });
    }));
    CHECK_FALSE(server.place.has_file("ran"));
  }
  CHECK(server.run_until([&] { return server.place.has_file("ran"); }));
}

TEST_CASE("a child that keeps failing takes its parent down, and the tree goes on") {
  tree server;
  const int allowed = static_cast<int>(kinds::budget.max_restarts);
  for (int restarts = 1; restarts <= allowed + 1; ++restarts) {
    server.kill(kinds::budget);
    REQUIRE(server.status_becomes("/actors/restarts", restarts));
  }
  CHECK(server.place.await_event({{"event", "actor_escalate"}, {"actor", "tenant"}}) != nullptr);
  CHECK(server.place.await_event({{"event", "actor_restart"}, {"actor", "tenant"}}) != nullptr);
  CHECK(server.call("shell_run", {{"command", "echo up"}})["stdout"] == "up\n");
}

TEST_CASE("a supervisor that is out of restarts gives up") {
  tree server;
  const int allowed = static_cast<int>(kinds::store.max_restarts);
  for (int restarts = 1; restarts <= allowed; ++restarts) {
    server.kill(kinds::store);
    REQUIRE(server.status_becomes("/actors/restarts", restarts));
  }
  REQUIRE_FALSE(server.actors().has_failed());

  server.kill(kinds::store);

  CHECK(server.run_until([&] { return server.actors().has_failed(); }));
}

TEST_CASE("a tenant that is out of restarts rests and comes back, and the others notice nothing") {
  tree server;
  const auto failing = server.add_tenant("failing");
  const auto allowed = kinds::tenant.max_restarts;
  for (std::size_t restarts = 0; restarts <= allowed; ++restarts) {
    REQUIRE(server.run_until([&] {
      return failing->context->gauges.restarts == restarts &&
             server.actors().kill_one({.victims = {kinds::tenant.name}, .tenant = "failing"});
    }));
  }
  REQUIRE(server.run_until([&] { return failing->context->gauges.live_actors == 0; }));

  CHECK(server.call("runtime_status")["actors"]["restarts"] == 0);
  CHECK(server.run_until([&] { return failing->context->gauges.live_actors == 2; }));
  CHECK_FALSE(server.actors().has_failed());
}

TEST_CASE("a full mailbox refuses the next call, lets a cancel by, and shows its depth") {
  tree server;
  const auto capacity =
      server.call("runtime_status")["mailboxes"]["session"]["capacity"].get<int>();
  const int status = server.begin("runtime_status");
  const int cancelled = server.begin("shell_run", {{"command", "touch ran"}});
  for (int queued = 2; queued < capacity; ++queued) server.begin("job_list");

  const int refused = server.begin("job_list");
  server.cancel(cancelled);

  CHECK(server.await(refused).error == "overloaded");
  CHECK_THAT(server.await(refused).text, has("mailbox"));
  CHECK(server.await(refused - 1).error != "actor_crashed");
  CHECK(server.await(status)["mailboxes"]["store"]["capacity"] > 0);
  CHECK(server.status_becomes("/mailboxes/session/depth", 0));
  CHECK(server.status_becomes("/calls/running", 0));
  CHECK_FALSE(server.place.has_file("ran"));
}

TEST_CASE("tenants on loops of their own share slots and the store, and come back from a crash") {
  constexpr int calls_each = 20;
  struct remote {
    explicit remote(actor_loop& loop) : loop(loop) {}

    actor_loop& loop;
    std::shared_ptr<tenant_group> group;
    std::optional<connection> client;
    std::atomic<int> answered = 0;
    std::atomic<int> on_own_loop = 0;
  };
  tree server;
  server.actors().share_slots(2);
  std::list<remote> tenants;
  for (const char* name : {"first", "second", "third"}) {
    auto& loop = server.actors().add_loop();
    tenants.emplace_back(loop).group = server.add_tenant(name, &loop);
  }
  const auto on_every_loop = [&](const std::function<void(remote&)>& action) {
    std::atomic<std::size_t> done = 0;
    for (auto& each : tenants) each.loop.events.post([&] { action(each), ++done; });
    REQUIRE(server.run_until([&] { return done == tenants.size(); }));
  };
  const auto run_commands = [&](int answers_due) {
    on_every_loop([&](remote& own) {
      const auto count = [&own](const auto& reply) {
        own.on_own_loop += own.loop.events.is_current();
        own.answered += reply->find(R"("exit_code":7)") != std::string::npos;
      };
      const json arguments{{"command", "exit 7"}, {"wait_ms", 30'000}};
      for (int id = 0; id < calls_each; ++id)
        own.client->receive({call_request(id, "job_start", arguments).dump()}, {.finish = count});
    });
    for (const auto& each : tenants) {
      REQUIRE(server.run_until([&] { return each.on_own_loop == answers_due; }));
      CHECK(each.answered == answers_due);
    }
  };
  on_every_loop([&](remote& own) {
    own.client.emplace(server.actors().log, own.group, connection::options{});
  });

  run_commands(calls_each);
  const auto& second = std::next(tenants.begin())->group->context->gauges;
  REQUIRE(server.actors().kill_one({.victims = {kinds::tenant.name}, .tenant = "second"}));
  REQUIRE(server.run_until([&] { return second.restarts == 1 && second.live_actors == 3; }));
  run_commands(2 * calls_each);

  on_every_loop([](remote& own) {
    own.client.reset();
    own.group.reset();
  });
}
