#include "pmd/ethdev/dpdk/device.hpp"

#include <rte_dev.h>
#include <rte_ethdev.h>

#include <algorithm>

#include "base/error.hpp"
#include "pmd/ethdev/dpdk/eal.hpp"

namespace railyard::ethdev {
namespace {

std::vector<std::uint16_t> all_ports() {
  std::vector<std::uint16_t> ports;
  std::uint16_t id = 0;
  RTE_ETH_FOREACH_DEV(id) ports.push_back(id);
  return ports;
}

}  // namespace

Device::~Device() {
  remove_port();
}

void Device::remove_port() {
  if (id_) {
    rte_eth_dev_stop(*id_);
    rte_eth_dev_close(*id_);
  }
  if (handle_ != nullptr) rte_dev_remove(handle_);
  id_.reset();
  handle_ = nullptr;
}

Result<> Device::open(const InterfaceConfig& config, unsigned partitions) {
  config_ = config;
  partitions_ = partitions;
  DeviceSpec spec(config_.device);
  spec.make_name_unique();
  if (auto attached = attach(spec); !attached) return attached;
  if (auto configured = configure(); !configured) return configured;

  if (config_.mtu) {
    profile_.max_frame = std::min(profile_.max_frame, ethernet_header_size + *config_.mtu);
  }
  if (profile_.max_frame < ethernet_header_size + base_mtu) {
    return failure("its MTU is {}; raise it to {} or more",
                   profile_.max_frame - ethernet_header_size, base_mtu);
  }
  rte_eth_macaddr_get(id(), reinterpret_cast<rte_ether_addr*>(mac_.data()));
  if (mac_ == Mac{}) mac_ = mac_from_nid();

  queues_ = std::vector<Queue>(profile_.queues);
  gate_.emplace(profile_.queues);
  return make_pools().and_then([&] { return set_up_queues(); }).and_then([&] { return start(); });
}

Result<> Device::probe(const DeviceSpec& spec) {
  // Probing an open device again would replace its arguments.
  if (std::uint16_t id = 0; rte_eth_dev_get_port_by_name(spec.name().c_str(), &id) == 0) {
    return failure("it is in use already; give each interface a device of its own");
  }
  EalMessages::clear();
  const std::vector<std::uint16_t> before = all_ports();
  if (auto probed = check(rte_dev_probe(spec.text().c_str()), "open it"); !probed) return probed;
  for (const std::uint16_t id : all_ports()) {
    if (std::ranges::count(before, id) != 0) continue;
    adopt(id);
    return {};
  }
  return failure("it has no free Ethernet port; {}", advice());
}

void Device::adopt(std::uint16_t id) {
  rte_eth_dev_info info{};
  rte_eth_dev_info_get(id, &info);
  id_ = id;
  handle_ = info.device;
}

Result<> Device::configure() {
  return configure_with({});
}

Result<> Device::configure_with(const rte_eth_conf& settings) {
  return check(rte_eth_dev_configure(id(), profile_.queues, profile_.queues, &settings),
               "configure it");
}

// Receiving and sending have a pool each, so that neither can starve the other.
Result<> Device::make_pools() {
  const int socket = rte_eth_dev_socket_id(id());
  const unsigned in_port = profile_.holds_mbufs ? profile_.queues * profile_.depth : 0;
  const unsigned in_threads = (partitions_ + 1) * (mbufs_cached + backlog_frames);
  const unsigned rx_handed_off = (partitions_ - 1) * profile_.depth;
  const unsigned tx_waiting = profile_.queues * backlog_frames + partitions_ * tx_handoff_frames;
  const unsigned tx_count = in_port + in_threads + tx_waiting;

  const auto rx =
      make_frame_pool(in_port + in_threads + rx_handed_off, profile_.buffer_size, socket);
  if (!rx) return failure(rx);
  const auto tx = make_frame_pool(tx_count, profile_.max_frame, socket);
  if (!tx) return failure(tx);
  for (Queue& queue : queues_) {
    queue.rx_pool = *rx;
    queue.tx_pool = *tx;
  }
  if (profile_.borrowing == Borrowing::never) return {};
  return make_borrowing_pool(tx_count, socket).map([&](MbufPool pool) {
    borrowing_pool_ = std::move(pool);
  });
}

Result<> Device::set_up_queues() {
  const auto socket = static_cast<unsigned>(rte_eth_dev_socket_id(id()));
  EalMessages::clear();
  for (unsigned index = 0; index < profile_.queues; ++index) {
    int status = rte_eth_rx_queue_setup(id(), index, profile_.depth, socket, nullptr,
                                        queues_[index].rx_pool.get());
    if (status == 0) status = rte_eth_tx_queue_setup(id(), index, profile_.depth, socket, nullptr);
    if (status != 0) return check(status, "set up its queues");
  }
  return {};
}

Result<> Device::start() {
  return check(rte_eth_dev_start(id()), "start it").map([&] { gate_->open(); });
}

Result<> Device::restart() {
  gate_->close();
  return check(rte_eth_dev_stop(id()), "stop it").and_then([&] { return start(); });
}

std::uint64_t Device::count_missed() {
  rte_eth_stats stats{};
  rte_eth_stats_get(id(), &stats);
  return stats.imissed + stats.ierrors;
}

Result<> Device::check(int status, std::string_view action) const {
  if (status >= 0) return {};
  return failure("DPDK cannot {} ({}); {}", action, EalMessages::cause(status), advice());
}

Mac Device::mac_from_nid() const {
  Mac mac{std::byte{0x02}, static_cast<std::byte>(config_.nid.net().number)};  // a local address
  std::ranges::copy(config_.nid.address().last(4), mac.begin() + 2);
  return mac;
}

}  // namespace railyard::ethdev
