#include "features/host/metrics_writer.hpp"

#include <prometheus/text_serializer.h>

void bulkhead_write_metrics(const std::vector<prometheus::MetricFamily>& families,
                            std::string& text) {
  const prometheus::TextSerializer writer;
  text = static_cast<const prometheus::Serializer&>(writer).Serialize(families);
}
