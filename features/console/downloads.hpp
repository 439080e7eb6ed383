#pragma once

#include <list>
#include <map>

#include "base/worker_pool.hpp"
#include "keeper/job_folder.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead::console {

/// Whole logs. A browser saves one straight to the disk only from a link, with which it sends no
/// token. So each has a ticket, which is good once and not for long. For the loop's thread only.
class downloads {
 public:
  downloads() = default;
  downloads(const downloads&) = delete;
  downloads& operator=(const downloads&) = delete;
  ~downloads();

  std::string ticket_for(const os::job_folder& job);
  void answer(const exchange_ptr& exchange, const std::string& ticket);

 private:
  static constexpr std::size_t most_at_once = 8;

  struct offer {
    std::string folder;
    steady_clock::time_point made_at;
  };

  std::map<std::string, offer> offers_;
  std::list<std::weak_ptr<const os::descriptor>> sockets_;
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
  os::worker_pool threads_{most_at_once};
};

}  // namespace bulkhead::console
