// ARP for one interface on one partition.
#pragma once

#include <cstdint>
#include <optional>

#include "cpt/list.hpp"
#include "cpt/table.hpp"
#include "pmd/ethdev/ip.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::ethdev {

class Path;

/// Holds only next hops that a path has asked about, so strangers cannot fill it.
class Neighbours {
 public:
  struct Answer {
    std::optional<Mac> mac;
    bool should_ask = false;
  };

  /// If the address is not known, `path` is dialled again as soon as it is.
  Answer look_up(std::uint32_t ip, Path& path, Time now);

  void learn(const Station& station, Time now);

 private:
  struct Neighbour {
    std::optional<Mac> mac;
    Time next_question{};
    cpt::List<Path, Neighbours> waiting;
  };

  cpt::Table<std::uint32_t, Neighbour> table_;
};

}  // namespace railyard::ethdev
