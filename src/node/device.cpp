#include "node/device.hpp"

#include "base/error.hpp"
#include "pmd/ethdev/dpdk/port.hpp"
#include "pmd/ethdev/transport.hpp"

namespace railyard::node {
namespace {

class DpdkDevice final : public Device {
 public:
  DpdkDevice(NetConfig net, InterfaceConfig interface, std::unique_ptr<ethdev::Port> port,
             unsigned partitions)
      : net_(std::move(net)),
        interface_(std::move(interface)),
        port_(std::move(port)),
        transports_(std::make_shared<std::vector<ethdev::Transport*>>(partitions)) {}

  std::unique_ptr<lnet::Interface> attach(lnet::Engine& engine) override {
    return std::make_unique<ethdev::Transport>(engine, net_, interface_,
                                               port_->make_wire(engine.partition), transports_);
  }

 private:
  NetConfig net_;
  InterfaceConfig interface_;
  std::unique_ptr<ethdev::Port> port_;
  ethdev::Transport::Siblings transports_;
};

}  // namespace

Result<std::unique_ptr<Device>> Device::open(const NetConfig& net, const InterfaceConfig& interface,
                                             unsigned partitions,
                                             cpt::ControlPlane& control_plane) {
  if (net.driver != DriverKind::dpdk)
    return failure("net {}: this version has only the dpdk driver", net.net);
  auto port = ethdev::Port::open(interface, partitions, control_plane);
  if (!port) return failure(port);
  return std::make_unique<DpdkDevice>(net, interface, std::move(*port), partitions);
}

std::optional<unsigned> nearest_numa_node(const Config& config) {
  for (const NetConfig& net : config.nets) {
    for (const InterfaceConfig& interface : net.interfaces) {
      if (const auto numa_node = ethdev::numa_node_of_device(interface.device)) return numa_node;
    }
  }
  return std::nullopt;
}

}  // namespace railyard::node
