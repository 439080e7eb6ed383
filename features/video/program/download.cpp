#include <fmt/core.h>

#include <filesystem>

#include "base/descriptor.hpp"
#include "base/utf8.hpp"
#include "features/video/program/steps.hpp"
#include "messages/mcp.hpp"
#include "transport/http/client.hpp"

namespace bulkhead::video {
namespace {

constexpr int max_redirects = 5;
constexpr std::chrono::hours patience{2};
constexpr milliseconds between_reports{500};

/// The server chooses it, so all but a plain extension is dropped.
std::string name_for(const http::url& url) {
  const std::string extension =
      std::filesystem::path{url.target.substr(0, url.target.find('?'))}.extension();
  const bool is_plain = extension.size() > 1 && extension.size() <= 6 &&
                        std::all_of(extension.begin() + 1, extension.end(),
                                    [](unsigned char each) { return std::isalnum(each) != 0; });
  return "download" + (is_plain ? extension : "");
}

http::url redirected(const http::url& from, const http::response& head) {
  const auto to = os::resolve(from, std::string{head.headers.get("Location").value_or("")});
  if (to && to->origin() == from.origin()) return *to;
  throw failure{error_class::denied,
                fmt::format("It redirects to {}, and only {} was approved.",
                            to ? to->origin() : "what is no HTTP URL", from.origin())};
}

/// Takes the body of a 200, once its head has passed.
class saver {
 public:
  saver(std::string name, std::uint64_t max_bytes)
      : name_(std::move(name)), max_bytes_(max_bytes) {}

  bool take(const http::response& head, std::string_view part) {
    if (head.status != 200) return false;
    if (!file_) begin(head);
    require_within_limit(bytes_ += part.size());
    try {
      os::write_all(file_.get(), part, name_);
    } catch (const std::system_error& error) {
      throw failure{error_class::io_failed, error.what()};  // Ours, and not the server's.
    }
    if (elapsed_since(reported_at_) < between_reports) return true;
    reported_at_ = steady_clock::now();
    report_progress(fmt::format("Downloaded {} bytes", bytes_));
    return true;
  }

  void finish(work_context& work) const {
    if (!file_) throw failure{error_class::upstream_failed, "The server sent an empty file."};
    work.add_artifact(name_, type_);
  }

 private:
  void begin(const http::response& head) {
    type_ = abbreviated(head.headers.media_type(), 100);
    if (type_.empty() || type_ == "binary/octet-stream") type_ = "application/octet-stream";
    constexpr std::array media_types{"video/",
                                     "audio/",
                                     "image/",
                                     "application/octet-stream",
                                     "application/ogg",
                                     "application/mp4",
                                     "application/x-matroska",
                                     "application/x-subrip",
                                     "text/vtt",
                                     "text/plain"};
    if (std::none_of(media_types.begin(), media_types.end(),
                     [&](const char* each) { return type_.starts_with(each); }))
      throw bad_input(
          fmt::format("The URL gives {}, which is not media. It must name the file itself, and not "
                      "a page about it.",
                      in_quotes(type_)));
    if (const auto coding = head.headers.get("Content-Encoding"); coding && coding != "identity") {
      throw failure{
          error_class::upstream_failed,
          fmt::format("The server sent it as {}, though asked not to.", in_quotes(*coding))};
    }
    // Subtitles are known by their names.
    if (type_ == "text/vtt") name_ = "download.vtt";
    if (type_ == "application/x-subrip") name_ = "download.srt";
    require_within_limit(std::strtoull(
        std::string{head.headers.get("Content-Length").value_or("")}.c_str(), nullptr, 10));
    file_ = os::open_file(name_, O_WRONLY | O_CREAT | O_EXCL);
  }

  void require_within_limit(std::uint64_t bytes) const {
    if (bytes > max_bytes_)
      throw bad_input(
          fmt::format("The file is over the limit of {} bytes (hub.max_input_bytes).", max_bytes_));
  }

  std::string name_;
  std::uint64_t max_bytes_;
  std::string type_;
  os::descriptor file_;
  std::uint64_t bytes_ = 0;
  steady_clock::time_point reported_at_;
};

}  // namespace

void download(work_context& work) try {
  auto url = http::url::parse(work.order.input).value();
  os::http_client client{url};
  report_progress("Connecting to " + url.origin());
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    saver file{name_for(url), work.order.max_bytes};
    const auto head = client.send({"GET",
                                   url.target,
                                   {{"User-Agent", fmt::format("bulkhead/{}", mcp::server_version)},
                                    {"Accept-Encoding", "identity"}}},
                                  {.time = patience, .max_body_bytes = UINT64_MAX},
                                  std::bind_front(&saver::take, &file));
    if (head.status == 200) return file.finish(work);
    if (head.status / 100 != 3 || !head.headers.get("Location"))
      throw failure{error_class::upstream_failed,
                    fmt::format("The server answered with status {}.", head.status)};
    url = redirected(url, head);
  }
  throw failure{error_class::upstream_failed,
                fmt::format("It redirects more than {} times.", max_redirects)};
} catch (const std::runtime_error& error) {
  throw failure{error_class::upstream_failed,
                fmt::format("The download failed: {}.", error.what())};
}

}  // namespace bulkhead::video
