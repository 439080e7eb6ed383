#include "features/video/inputs.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <set>

#include "base/digest.hpp"
#include "base/names.hpp"
#include "base/utf8.hpp"
#include "features/video/languages.hpp"
#include "features/video/pins.hpp"
#include "features/video/staging.hpp"
#include "messages/mcp.hpp"
#include "tools/files/disk/file_update.hpp"
#include "tools/files/disk/listing.hpp"

namespace bulkhead::video {
namespace {

/// A .txt file beside a video is as likely to be someone's notes.
bool has_cues(const std::string& path) {
  return boost::iends_with(path, ".vtt") || boost::iends_with(path, ".srt");
}

bool is_subtitle_file(const std::string& path) {
  return has_cues(path) || boost::iends_with(path, ".txt");
}

/// Looks for NAME.srt, and then NAME.en.srt. `video` is absolute, and may be a link.
void choose_sidecar(subtitle_choice& choice, const std::filesystem::path& video,
                    const workspace& place) {
  constexpr std::size_t max_named = 20;
  const auto folder = place.roots.locate(os::shown_name(video.parent_path().native()));
  const auto prefix = video.stem().string() + '.';
  const auto neighbours = os::list_folder(
      folder.root.open(folder.path, O_RDONLY | O_DIRECTORY).get(), prefix, SIZE_MAX, {});
  std::set<std::tuple<std::string, bool, std::string>> ranked;
  for (const auto& [name, type] : neighbours.entries) {
    if (!name.starts_with(prefix) || !has_cues(name)) continue;
    const auto rest = name.substr(prefix.size());
    const auto tag = rest.substr(0, rest.size() - std::min<std::size_t>(rest.size(), 4));
    if (tag.empty() || is_language_tag(tag))
      ranked.emplace(tag, boost::iends_with(name, ".srt"), name);
  }
  for (const auto& [tag, is_srt, name] : ranked) {
    if (choice.sidecars.size() < max_named) choice.sidecars.push_back(in_quotes(name));
    if (choice.file.empty() && (choice.language.empty() || is_same_language(tag, choice.language)))
      choice.file = os::shown_name((video.parent_path() / name).native());
  }
}

class checker {
 public:
  checker(order written, const workspace& place) : place_(place), done_{std::move(written)} {}

  void check_url() {
    if (!place_.settings.parts.of<hub_settings>().may_download)
      throw failure{error_class::denied,
                    "Downloads are off. The operator must set hub_download_enabled = true under "
                    "[governance]."};
    order_.kind = input_kind::url;
    const auto url = http::url::parse(order_.input);
    if (!url)
      throw failure{
          error_class::invalid_argument,
          "`url` must be an http or https URL, with no user name, #fragment or unencoded space."};
    // So that no folder that was copied or cloned into the root can pass for a download.
    versions_.push_back(
        fmt::format("{} {}", place_.tenant, place_.roots.locate(".").status().st_ino));
    done_.provenance = {{"origin", url->origin()}, {"url_sha256", sha256(order_.input)}};
  }

  void check_files() {
    const auto written = place_.settings.roots.front() / os::path_meant(order_.input);
    const auto found = place_.roots.locate(order_.input);
    if (S_ISDIR(found.status().st_mode)) return check_folder(found);
    auto& subtitles = order_.subtitles;
    const bool is_transcript = order_.operation == operation::transcript;
    order_.input = admit(found, "input");
    if (is_transcript && is_subtitle_file(written) && subtitles.file.empty()) {
      order_.kind = input_kind::subtitles;
      return;
    }
    if (!is_transcript && order_.operation != operation::timeline) return;
    if (subtitles.file.empty() && subtitles.track < 0) choose_sidecar(subtitles, written, place_);
    if (subtitles.file.empty()) return;
    if (is_transcript) done_.visible.clear();  // The video itself is not read.
    subtitles.file =
        admit(place_.roots.locate(subtitles.file), is_transcript ? "input" : "subtitles");
    if (!is_transcript) return;
    order_.input = subtitles.file;
    order_.kind = input_kind::subtitles;
  }

  void check_programs(const registry& grants) {
    const auto need = [&](const char* name) {
      const auto pinned = checked_pin(grants, name);
      order_.programs[name] = pinned.path;
      done_.visible.push_back(pinned.path);
      done_.provenance["programs"].push_back(pinned.fields());
    };
    if (order_.kind == input_kind::media) need("ffprobe");
    if (order_.kind == input_kind::media && order_.operation != operation::probe) need("ffmpeg");
    if (!order_.ocr_language.empty()) need("tesseract");
  }

  checked_order finish() && {
    done_.key = hash_of({order_, versions_, done_.provenance, mcp::server_version}).substr(0, 16);
    return std::move(done_);
  }

 private:
  /// Returns its absolute path, in the form that JSON can hold.
  std::string admit(const os::rooted_path& file, const char* role) {
    const auto opened = os::open_regular(file);
    if (opened.size() > order_.max_bytes) {
      throw failure{error_class::invalid_argument,
                    fmt::format("{} is {} bytes, above the limit of {} (hub.max_input_bytes).",
                                in_quotes(file.shown()), opened.size(), order_.max_bytes)};
    }
    versions_.push_back(os::version_of(opened.status));
    done_.provenance[role] = {{"path", file.shown()}};
    return os::shown_name(done_.visible.emplace_back(file.root.absolute(file.path)));
  }

  void check_folder(const os::rooted_path& folder) {
    const bool takes_frames =
        order_.operation == operation::ocr || order_.operation == operation::inspect;
    if (!takes_frames || os::folder_of(folder.path) != staging_parent)
      throw failure{error_class::invalid_argument,
                    in_quotes(folder.shown()) + " is a folder. Name a media file."};
    if (const auto& choice = order_.frames;
        !choice.times.empty() || choice.interval > 0 || choice.start > 0)
      throw failure{error_class::invalid_argument,
                    "A folder's frames are taken as they are. To choose times, name the video."};
    admit(place_.roots.locate(os::joined(folder.shown(), result_file)), "input");
    order_.kind = input_kind::frames;
    done_.visible.back() = folder.root.absolute(folder.path);
    order_.input = os::shown_name(done_.visible.back());
    done_.provenance["input"]["path"] = folder.shown();
    if (order_.operation == operation::inspect) order_.ocr_language.clear();
  }

  const workspace& place_;
  checked_order done_;
  order& order_ = done_.order;
  std::vector<std::string> versions_;
};

}  // namespace

checked_order check_inputs(order written, const workspace& place, const hub_context& context) {
  const bool is_download = written.operation == operation::download;
  checker checks{std::move(written), place};
  is_download ? checks.check_url() : checks.check_files();
  checks.check_programs(context.grants);
  return std::move(checks).finish();
}

}  // namespace bulkhead::video
