// Collects the requests of one turn into a batch, and keeps those that the endpoint has no room
// for.
#pragma once

#include <span>
#include <vector>

#include "railyard/endpoint.hpp"

namespace railyard::selftest::lst {

class Outbox {
 public:
  void add(const Put& put) { puts_.push_back(put); }
  void add(const Get& get) { gets_.push_back(get); }

  void flush(Endpoint& endpoint) {
    if (!gets_.empty()) forget(gets_, endpoint.get(gets_));
    if (!puts_.empty()) forget(puts_, endpoint.put(puts_));
  }

 private:
  static void forget(auto& requests, std::size_t count) {
    requests.erase(requests.begin(), requests.begin() + static_cast<std::ptrdiff_t>(count));
  }

  std::vector<Put> puts_;
  std::vector<Get> gets_;
};

}  // namespace railyard::selftest::lst
