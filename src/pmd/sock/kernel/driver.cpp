#include "pmd/sock/kernel/driver.hpp"

#include <fmt/ranges.h>
#include <sys/epoll.h>

#include <algorithm>
#include <deque>
#include <set>

#include "base/log.hpp"
#include "pmd/sock/kernel/station.hpp"

namespace railyard::sock {
namespace {

// The window limits a rail in bytes. This limits the walk that recalls one transfer.
constexpr std::uint32_t default_credits = 1024;

Subnet subnet_of(const InterfaceConfig& interface) {
  return {interface.device, interface.nid, interface.prefix_length};
}

tl::unexpected<Error> cannot_bind(const Site& site, int error) {
  if (error == EACCES) {
    return failure(
        "{}: the socket driver needs CAP_NET_BIND_SERVICE, because LNet listens on port {} and "
        "dials from ports below 1024; run `setcap cap_net_bind_service=ep` on this program, or "
        "give its unit AmbientCapabilities=CAP_NET_BIND_SERVICE",
        site.nid(), site.port);
  }
  return failure("{}: cannot listen on port {}: {}{}", site.nid(), site.port, errno_text(error),
                 error == EADDRINUSE ? "; is kernel LNet or another node running?" : "");
}

class KernelDriver final : public Driver {
 public:
  Result<> open(const Config& config, std::span<const Subnet> host, unsigned partitions) {
    for (const NetConfig& net : config.nets) {
      if (net.driver != DriverKind::socket) continue;
      for (const InterfaceConfig& interface : net.interfaces) {
        Site& site = add_site(net, interface, partitions);
        site.port = config.port;
        site.binding.device = device_to_bind(site.subnet, host);
        if (const Result<> listening = listen(site); !listening) return failure(listening);
      }
    }
    reactors_.resize(partitions);
    while (epolls_.size() < partitions) {
      if (!epolls_.emplace_back(epoll_create1(EPOLL_CLOEXEC)))
        return failure("cannot make an epoll: {}", errno_text());
    }
    return {};
  }

  std::unique_ptr<lnet::Interface> attach(const Nid& nid, lnet::Engine& engine) override {
    const unsigned index = engine.partition.index();
    std::shared_ptr<Reactor> reactor = reactors_[index].lock();
    if (reactor == nullptr) {
      reactor = std::make_shared<Reactor>(engine.partition, std::move(epolls_[index]));
      reactors_[index] = reactor;
    }
    Site& site = *std::ranges::find(sites_, nid, &Site::nid);
    auto station = std::make_unique<Station>(engine, site, reactor);
    for (Listener& listener : listeners_) {
      if (index + 1 != reactors_.size() || listener.sites.back() != &site) continue;
      station->host(std::make_unique<Acceptor>(*reactor, std::move(listener.socket), listener.sites,
                                               engine.shared.timeout));
    }
    return station;
  }

 private:
  struct Listener {
    Socket socket;
    std::vector<const Site*> sites;
  };

  Site& add_site(const NetConfig& net, const InterfaceConfig& interface, unsigned partitions) {
    Site& site = sites_.emplace_back();
    site.number = static_cast<unsigned>(sites_.size());
    site.binding.address = interface.nid;
    site.conns_per_peer = net.conns_per_peer.value_or(1);
    site.credits = net.peer_credits.value_or(default_credits);
    site.subnet = subnet_of(interface);
    for (const InterfaceConfig& other : net.interfaces) {
      if (subnet_of(other).device() != site.subnet.device())
        site.other_subnets.push_back(subnet_of(other));
    }
    site.stations.resize(partitions);
    return site;
  }

  // A socket that is tied to a device hears nothing from the others. So while ARP may send a peer
  // to the wrong one, it is better not tied.
  std::string device_to_bind(const Subnet& subnet, std::span<const Subnet> host) {
    const std::vector<std::string> devices = devices_in(subnet, host);
    if (devices.size() == 1) return {};
    if (subnet.address.is_large()) return subnet.device();
    const std::vector<std::string> missing = missing_arp_settings(devices);
    if (missing.empty()) return subnet.device();
    if (warned_of_.insert(devices).second) {
      log::warn(
          "{} share a subnet, and one of them will carry the traffic of all (ARP flux); to keep "
          "them apart, run this and restart: sysctl -w {}",
          fmt::join(devices, " and "), fmt::join(missing, " "));
    }
    return {};
  }

  Result<> listen(const Site& site) {
    for (Listener& listener : listeners_) {
      if (!std::ranges::equal(listener.sites.front()->nid().address(), site.nid().address()))
        continue;
      listener.sites.push_back(&site);
      return {};
    }
    // Better to learn now than at the first dial, if the listening port is not privileged.
    const Socket::Made source = Socket::bind(site.binding, Socket::first_source_port);
    if (!source && source.error() == EACCES) return cannot_bind(site, EACCES);
    Socket::Made socket = Socket::listen(site.binding, site.port);
    if (!socket) return cannot_bind(site, socket.error());
    listeners_.push_back({std::move(*socket), {&site}});
    return {};
  }

  std::deque<Site> sites_;
  std::vector<Listener> listeners_;
  std::vector<Descriptor> epolls_;
  std::vector<std::weak_ptr<Reactor>> reactors_;
  std::set<std::vector<std::string>> warned_of_;
};

}  // namespace

Result<std::shared_ptr<Driver>> Driver::open(const Config& config, std::span<const Subnet> host,
                                             unsigned partitions) {
  auto driver = std::make_shared<KernelDriver>();
  if (const Result<> opened = driver->open(config, host, partitions); !opened)
    return failure(opened);
  return driver;
}

}  // namespace railyard::sock
