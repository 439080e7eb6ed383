#pragma once

#include <functional>

#include "base/failure.hpp"
#include "features/video/order.hpp"

namespace bulkhead::video {

/// A link to the input, since ffmpeg reads patterns and formats into names.
inline constexpr const char* input_name = "/tmp/input";

struct program_output {
  std::string text;
  std::string complaint;  // The last line of its stderr.
};

/// What each step of the worker uses. The current folder is the staging folder.
class work_context {
 public:
  explicit work_context(video::order given) : order(std::move(given)) {}

  /// Runs a pinned program, which must succeed. `meanwhile` is called twice a second.
  program_output run(const std::string& program, std::vector<std::string> arguments,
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
