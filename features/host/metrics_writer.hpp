#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <vector>

/// All that `metrics-writer.so` has. That links prometheus-cpp, so that `bulkhead` need not.
/// A running host may load a later release's copy, so a new signature needs a new name.
extern "C" void bulkhead_write_metrics(const std::vector<prometheus::MetricFamily>& families,
                                       std::string& text);
