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
  if (question_) return;
  question_ = actors_.check_store([this](const or_failure<store_report>& outcome) {
    question_.reset();
    const auto* report = std::get_if<store_report>(&outcome);
    answer_all(report != nullptr && report->healthy ? nullptr : "the job store is failing");
  });
}

void health_routes::answer_all(const char* trouble) {
  patience_.reset();
  for (const auto& exchange : std::exchange(waiting_, {})) exchange->respond(readiness(trouble));
}

}  // namespace bulkhead
