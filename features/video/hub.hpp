#pragma once

/// The Tool Hub's eight tools. docs/hub.md describes them.

#include "storage/registry.hpp"
#include "tools/tool.hpp"

namespace bulkhead::video {

struct needed_program {
  const char* name;
  const char* version_flag;
};

inline constexpr std::array programs{needed_program{"ffprobe", "-version"},
                                     needed_program{"ffmpeg", "-version"},
                                     needed_program{"tesseract", "--version"}};

inline constexpr const char* worker_name = "bulkhead-video";

struct hub {
  const registry& grants;
  std::string worker;                 // Its path.
  std::vector<std::string> location;  // As `issuing_command` takes it.
};

tool_set hub_tools(const hub& means);

}  // namespace bulkhead::video
