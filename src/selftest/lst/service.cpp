#include "selftest/lst/service.hpp"

#include "selftest/lst/station.hpp"

namespace railyard::selftest::lst {

Result<> serve(Node& node) {
  // A request that finds the servers full waits, and holds its sender back.
  for (const std::uint32_t portal : {test_portal, framework_portal}) {
    if (Result<> lazy = node.set_lazy(portal, true); !lazy) return lazy;
  }
  Stations stations;
  for (unsigned partition = 0; partition < node.partitions(); ++partition) {
    stations.push_back(std::make_shared<Station>(node, partition));
  }
  for (unsigned partition = 0; partition < node.partitions(); ++partition) {
    node.spawn(make_test_server(stations[partition]), partition);
    node.spawn(make_test_client(stations, partition), partition);
  }
  node.spawn(make_framework(stations));
  return {};
}

}  // namespace railyard::selftest::lst
