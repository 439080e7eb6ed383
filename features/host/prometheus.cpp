#include "features/host/prometheus.hpp"

#include <limits>

#include "base/shared_library.hpp"
#include "config/launching.hpp"
#include "features/host/metrics_writer.hpp"

namespace bulkhead {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using labels = std::vector<ClientMetric::Label>;

struct reading {
  const char* name;
  const char* pointer;  // Into the overview, or into one of its tenants.
  const char* help;
};

// clang-format off
constexpr auto host_readings = std::to_array<reading>({
    {"store_up", "/store_answers", "Whether the job store answered."},
    {"draining", "/draining", "Whether the host is stopping."},
    {"host_calls_running", "/calls/running", "Calls that hold one of the host's slots."},
    {"host_calls_max", "/calls/max", "host.max_concurrent."},
    {"http_connections", "/connections/used", "Open connections."},
    {"store_restarts_total", "/restarts", "Restarts of the store's actor."},
    {"dropped_log_lines_total", "/dropped_log_lines", "Lines that the event log lost."}});

constexpr auto tenant_readings = std::to_array<reading>({
    {"calls_total", "/calls_ended", "Calls that have ended."},
    {"calls_running", "/calls/running", "Calls that hold a slot."},
    {"calls_waiting", "/calls/waiting", "Calls that wait for a slot."},
    {"calls_max", "/calls/max", "limits.max_concurrent."},
    {"jobs_running", "/jobs/running", "Jobs that run."},
    {"jobs_queued", "/jobs/queued", "Jobs that wait for their turn."},
    {"jobs_max", "/jobs/max", "jobs.max_running."},
    {"job_log_bytes", "/log_bytes/used", "The logs of ended jobs."},
    {"sessions", "/sessions", "Open sessions."},
    {"actor_restarts_total", "/restarts", "Restarts of the tenant's actors, since its settings last changed."}});
// clang-format on

class exposition {
 public:
  /// What is added next belongs to it.
  void begin(const std::string& name, const char* help) {
    const auto type = name.ends_with("_total")     ? MetricType::Counter
                      : name.ends_with("_seconds") ? MetricType::Histogram
                                                   : MetricType::Gauge;
    families_.push_back({"bulkhead_" + name, help, type});
  }

  void add(const json& value, labels about = {}) {
    auto& metric = families_.back().metric.emplace_back(ClientMetric{std::move(about)});
    metric.counter.value = metric.gauge.value =
        value.is_boolean() ? double{value == true ? 1.0 : 0.0} : value.get<double>();
  }

  void add_times(const latency_histogram& times, labels about = {}) {
    auto& histogram =
        families_.back().metric.emplace_back(ClientMetric{std::move(about)}).histogram;
    histogram = {times.samples, times.total_seconds};
    std::uint64_t so_far = 0;
    for (std::size_t index = 0; index < times.counts.size(); ++index) {
      const auto& bounds = latency_histogram::bounds;
      histogram.bucket.push_back(
          {so_far += times.counts.at(index),
           index < bounds.size() ? bounds.at(index) : std::numeric_limits<double>::infinity()});
    }
  }

  std::string text() const {
    static const os::shared_library writer{installed_helper("metrics-writer.so"),
                                           "install Bulkhead again"};
    static BULKHEAD_IMPORT(writer, bulkhead_write_metrics);
    std::string written;
    bulkhead_write_metrics(families_, written);
    return written;
  }

 private:
  std::vector<MetricFamily> families_;
};

}  // namespace

http::response prometheus_page(const json& overview, const call_metrics& calls,
                               const std::map<unsigned, std::uint64_t>& responses) try {
  exposition all;
  all.begin("build_info", "The release that runs.");
  all.add(1, {{"version", overview["version"]}});
  for (const auto& [name, pointer, help] : host_readings) {
    all.begin(name, help);
    all.add(overview.at(json::json_pointer{pointer}));
  }
  for (const auto& [name, pointer, help] : tenant_readings) {
    all.begin(name, help);
    const json::json_pointer within{pointer};
    for (const auto& tenant : overview["tenants"].items())
      all.add(tenant.value().at(within), {{"tenant", tenant.key()}});
  }
  all.begin("tenant_trouble", "Present for a tenant that cannot work in its folders.");
  for (const auto& tenant : overview["troubles"].items()) all.add(1, {{"tenant", tenant.key()}});
  all.begin("actors", "Live actors.");
  for (const auto& kind : overview["actors"].items()) all.add(kind.value(), {{"kind", kind.key()}});
  all.begin("http_responses_total", "Responses sent.");
  for (const auto& [status, count] : responses) all.add(count, {{"code", std::to_string(status)}});
  all.begin("call_errors_total", "Calls that failed.");
  for (const auto& [tenant, own] : calls.by_tenant) {
    for (const auto& [kind, count] : own.errors) {
      all.add(count, {{"tenant", tenant},
                      {"layer", std::string{layer_names.at(layer_of(kind))}},
                      {"class", std::string{name_of(kind)}}});
    }
  }
  all.begin("call_duration_seconds", "From a call's arrival to its reply.");
  for (const auto& [tool, times] : calls.by_tool) all.add_times(times, {{"tool", tool}});
  all.begin("slot_wait_seconds", "From a call's arrival to its start.");
  all.add_times(calls.slot_waits);
  return {200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, all.text()};
} catch (const std::runtime_error& error) {
  return http::refusal(500, std::string{"The metrics cannot be written: "} + error.what());
}

}  // namespace bulkhead
