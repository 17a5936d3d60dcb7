#include "node/device.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "config/host.hpp"
#include "config/validate.hpp"
#include "pmd/ethdev/dpdk/port.hpp"
#include "pmd/ethdev/transport.hpp"
#include "pmd/sock/kernel/driver.hpp"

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

class SocketDevice final : public Device {
 public:
  SocketDevice(std::shared_ptr<sock::Driver> driver, const Nid& nid)
      : driver_(std::move(driver)), nid_(nid) {}

  std::unique_ptr<lnet::Interface> attach(lnet::Engine& engine) override {
    return driver_->attach(nid_, engine);
  }

 private:
  std::shared_ptr<sock::Driver> driver_;
  Nid nid_;
};

// Null if no net needs it.
Result<std::shared_ptr<sock::Driver>> open_sockets(const Config& config, unsigned partitions) {
  if (std::ranges::count(config.nets, DriverKind::socket, &NetConfig::driver) == 0) return nullptr;
  const Result<config::Host> host = config::this_host();
  if (!host) return failure(host);
  std::vector<sock::Subnet> subnets;
  for (const auto& [name, address] : *host)
    subnets.push_back({name, address.ip, address.prefix_length});
  return sock::Driver::open(config, subnets, partitions);
}

}  // namespace

Result<std::vector<std::unique_ptr<Device>>> Device::open_all(const Config& config,
                                                              unsigned partitions,
                                                              cpt::ControlPlane& control_plane) {
  const auto sockets = open_sockets(config, partitions);
  if (!sockets) return failure(sockets);
  std::vector<std::unique_ptr<Device>> devices;
  for (const NetConfig& net : config.nets) {
    for (const InterfaceConfig& interface : net.interfaces) {
      if (net.driver == DriverKind::socket) {
        devices.push_back(std::make_unique<SocketDevice>(*sockets, interface.nid));
        continue;
      }
      auto port = ethdev::Port::open(interface, partitions, control_plane);
      if (!port) {
        const std::string setting = fmt::format("net[{}].interfaces[{}]", &net - config.nets.data(),
                                                &interface - net.interfaces.data());
        return config::blame(config, setting, port.error());
      }
      devices.push_back(std::make_unique<DpdkDevice>(net, interface, std::move(*port), partitions));
    }
  }
  return devices;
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
