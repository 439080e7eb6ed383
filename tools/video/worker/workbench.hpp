#pragma once

#include <functional>

#include "messages/failure.hpp"
#include "tools/video/order.hpp"

namespace bulkhead::video {

/// What each step of the worker uses. The current folder is the staging folder.
class workbench {
 public:
  explicit workbench(video::order given) : order(std::move(given)) {}

  /// Runs a pinned program, and returns what it printed. `meanwhile` is called twice a second.
  std::string run(const std::string& program, std::vector<std::string> arguments,
                  const std::function<void()>& meanwhile = {}) const;

  void add_artifact(const std::string& name, const std::string& type);
  void write_artifact(const std::string& name, const std::string& type, std::string_view bytes);

  /// Something that the caller should know, and that is no failure.
  void add_note(std::string text) { result["notes"].push_back(std::move(text)); }

  const video::order order;
  json result{{"artifacts", json::array()}};
};

void report_progress(std::string_view step);

/// `size` and `sha256`.
json facts_of_file(const std::string& path);

void write_new_file(const std::string& name, std::string_view bytes);

failure bad_input(std::string message);

}  // namespace bulkhead::video
