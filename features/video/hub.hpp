#pragma once

/// The Tool Hub's eight tools. docs/hub.md describes them.

#include "governance/approvals.hpp"
#include "tools/toolbox.hpp"

namespace bulkhead::video {

/// `[hub]`, and its key of `[governance]`.
struct hub_settings {
  bool may_download = false;
  std::uint64_t max_input_bytes = 2048 * mib;
  milliseconds max_duration = std::chrono::hours{4};
};

inline constexpr governed_action download_action{"video_download", "download",
                                                 std::chrono::minutes{15}};

struct needed_program {
  const char* name;
  const char* version_flag;
};

inline constexpr std::array programs{needed_program{"ffprobe", "-version"},
                                     needed_program{"ffmpeg", "-version"},
                                     needed_program{"tesseract", "--version"}};

inline constexpr const char* worker_name = "bulkhead-video";

struct hub_context {
  const registry& grants;
  std::string worker;                 // Its path.
  std::vector<std::string> location;  // As `issuing_command` takes it.
};

tool_set hub_tools(const hub_context& context);

}  // namespace bulkhead::video
