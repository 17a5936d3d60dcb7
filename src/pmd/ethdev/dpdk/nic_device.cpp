// PCI devices, and any other that needs no special care.
#include <rte_ethdev.h>
#include <rte_flow.h>

#include <algorithm>
#include <array>

#include "pmd/ethdev/dpdk/device.hpp"
#include "pmd/ethdev/dpdk/eal.hpp"

namespace railyard::ethdev {
namespace {

constexpr unsigned jumbo_mtu = 9000;
constexpr std::uint16_t wanted_depth = 1024;
constexpr unsigned frame_overhead = RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;

// A fence counts freed buffers, and stops the port if they do not come. So user memory is lent only
// to drivers that free in the order sent, and free everything when stopped. virtio and ENA do not.
bool frees_in_order(std::string_view driver) {
  constexpr std::array<std::string_view, 4> known = {"mlx5_pci", "net_i40e", "net_ice",
                                                     "net_ixgbe"};
  return std::ranges::count(known, driver) != 0;
}

class NicDevice final : public Device {
  Result<> attach(DeviceSpec spec) override {
    return probe(spec).and_then(
        [&] { return check(rte_eth_dev_info_get(id(), &info_), "ask it"); });
  }

  Result<> configure() override {
    profile_.queues = std::min<unsigned>({partitions_, info_.max_rx_queues, info_.max_tx_queues});
    rte_eth_conf settings = choose_offloads();
    std::uint32_t& mtu = settings.rxmode.mtu;
    mtu = std::min<unsigned>(
        {config_.mtu.value_or(jumbo_mtu), info_.max_mtu, info_.max_rx_pktlen - frame_overhead});
    Result<> configured = configure_with(settings);
    if (!configured && mtu > RTE_ETHER_MTU) {
      mtu = RTE_ETHER_MTU;
      configured = configure_with(settings);
    }
    if (!configured) return configured;

    std::uint16_t rx_depth = wanted_depth;
    std::uint16_t tx_depth = wanted_depth;
    rte_eth_dev_adjust_nb_rx_tx_desc(id(), &rx_depth, &tx_depth);
    profile_.depth = std::min(rx_depth, tx_depth);
    profile_.max_frame = ethernet_header_size + mtu;
    // NICs count their buffers in whole KiB, and want room for two VLAN tags.
    profile_.buffer_size = RTE_ALIGN_CEIL(mtu + frame_overhead + 2 * RTE_VLAN_HLEN, 1024);
    profile_.holds_mbufs = true;
    return {};
  }

  rte_eth_conf choose_offloads() {
    rte_eth_conf settings{};
    settings.rxmode.offloads = info_.rx_offload_capa & RTE_ETH_RX_OFFLOAD_IPV4_CKSUM;
    settings.txmode.offloads = info_.tx_offload_capa & RTE_ETH_TX_OFFLOAD_IPV4_CKSUM;
    profile_.fills_ip_checksum = settings.txmode.offloads != 0;
    if (frees_in_order(info_.driver_name) &&
        (info_.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS) != 0) {
      settings.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
      profile_.borrowing = Borrowing::by_dma;
    }
    const std::uint64_t hashed =
        info_.flow_type_rss_offloads & (RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_UDP);
    if (profile_.queues > 1 && hashed != 0) {
      settings.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
      settings.rx_adv_conf.rss_conf.rss_hf = hashed;
    }
    return settings;
  }

  Result<> start() override {
    return Device::start().map([&] {
      if (profile_.queues == 1) return;
      rte_flow_error ignored{};
      rte_flow_flush(id(), &ignored);  // some drivers keep their rules over a restart
      unsigned lane = 0;
      while (lane < max_partitions && steer(lane)) ++lane;  // the rest go by RSS and hand-off
    });
  }

  bool steer(unsigned lane) {
    rte_flow_attr attributes{};
    attributes.ingress = 1;
    rte_flow_item_udp port{};
    rte_flow_item_udp mask{};
    port.hdr.dst_port = rte_cpu_to_be_16(first_udp_port + lane);
    mask.hdr.dst_port = 0xffff;
    const std::array<rte_flow_item, 4> pattern{{{RTE_FLOW_ITEM_TYPE_ETH},
                                                {RTE_FLOW_ITEM_TYPE_IPV4},
                                                {RTE_FLOW_ITEM_TYPE_UDP, &port, nullptr, &mask},
                                                {RTE_FLOW_ITEM_TYPE_END}}};
    const rte_flow_action_queue queue{
        static_cast<std::uint16_t>(lane % partitions_ % profile_.queues)};
    const std::array<rte_flow_action, 2> actions{
        {{RTE_FLOW_ACTION_TYPE_QUEUE, &queue}, {RTE_FLOW_ACTION_TYPE_END}}};
    rte_flow_error ignored{};
    return rte_flow_create(id(), &attributes, pattern.data(), actions.data(), &ignored) != nullptr;
  }

  std::string_view advice() const override {
    return "check its name and arguments. A PCI device must be bound to vfio-pci (except mlx5), "
           "and a kernel interface is given as net_af_packet0,iface=NAME";
  }

  rte_eth_dev_info info_{};
};

}  // namespace

std::unique_ptr<Device> make_nic_device() {
  return std::make_unique<NicDevice>();
}

}  // namespace railyard::ethdev
