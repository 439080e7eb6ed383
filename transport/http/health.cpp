#include "transport/http/health.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds store_patience{1000};

http::response readiness(const char* trouble) {
  return {trouble == nullptr ? 200U : 503U,
          {{"Content-Type", "text/plain"}},
          std::string{trouble == nullptr ? "ok" : trouble} + '\n'};
}

}  // namespace

bool health_routes::answer(const exchange_ptr& exchange) {
  const auto path = exchange->request.path();
  if (path != "/healthz" && path != "/readyz") return false;
  if (const auto& method = exchange->request.method; method != "GET" && method != "HEAD") {
    exchange->respond(http::refusal(405, "Use GET.", {{"Allow", "GET, HEAD"}}));
  } else if (path == "/healthz" || is_draining) {
    exchange->respond(readiness(path == "/healthz" ? nullptr : "draining"));
  } else {
    if (waiting_.empty())
      patience_ = actors_.loop.after(store_patience,
                                     [this] { answer_all("the job store does not answer"); });
    waiting_.push_back(exchange);
    ask_store();
  }
  return true;
}

void health_routes::ask_store() {
  if (std::exchange(is_asking_, true)) return;
  actors_.inspect([](job_store& jobs) -> json { return jobs.report("_health").healthy; },
                  [this, alive = std::weak_ptr{alive_}](const or_failure<json>& outcome) {
                    if (alive.expired()) return;
                    is_asking_ = false;
                    const auto* is_healthy = std::get_if<json>(&outcome);
                    answer_all(is_healthy != nullptr && *is_healthy == true
                                   ? nullptr
                                   : "the job store is failing");
                  });
}

void health_routes::answer_all(const char* trouble) {
  patience_.reset();
  for (const auto& exchange : std::exchange(waiting_, {})) exchange->respond(readiness(trouble));
}

}  // namespace bulkhead
