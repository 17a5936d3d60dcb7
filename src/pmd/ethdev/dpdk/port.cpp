#include "pmd/ethdev/dpdk/port.hpp"

#include <rte_malloc.h>

#include <algorithm>
#include <bit>
#include <condition_variable>
#include <fstream>
#include <mutex>
#include <thread>

#include "base/log.hpp"
#include "pmd/ethdev/dpdk/eal.hpp"
#include "pmd/ethdev/dpdk/port_wire.hpp"

namespace railyard::ethdev {
namespace {

constexpr Duration watch_interval = std::chrono::milliseconds(100);
constexpr unsigned open_attempts = 4;
constexpr Duration open_back_off = std::chrono::milliseconds(150);
constexpr unsigned least_rx_handoff_frames = 64;

std::mutex hotplug_mutex;  // DPDK opens and closes one device at a time
std::atomic<unsigned> dma_ports = 0;

std::unique_ptr<Device> make_device(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::memif:
      return make_memif_device();
    case DeviceKind::ring:
      return make_ring_device();
    case DeviceKind::af_packet:
      return make_af_packet_device();
    case DeviceKind::af_xdp:
      return make_af_xdp_device();
    case DeviceKind::nic:
      break;
  }
  return make_nic_device();
}

Result<std::unique_ptr<Device>> open_device(const InterfaceConfig& config, unsigned partitions) {
  for (unsigned attempt = 1;; ++attempt) {
    std::unique_ptr<Device> device = make_device(DeviceSpec(config.device).kind());
    const Result<> opened = device->open(config, partitions);
    if (opened) return device;
    if (attempt == open_attempts || !device->may_open_later()) return failure(opened);
    std::this_thread::sleep_for(attempt * open_back_off);
  }
}

// Frames can come from each partition that has a queue, and be sent through each.
void lay_out(Exchange& exchange, const Profile& profile, unsigned partitions) {
  const unsigned owners = std::min(partitions, profile.queues);
  const unsigned rx_frames =
      std::bit_floor(std::max(least_rx_handoff_frames, profile.depth / std::max(1U, owners - 1)));
  const bool arrives_steered =
      partitions == 1 || (profile.is_memory && profile.queues % partitions == 0);
  exchange.receive_frames = arrives_steered ? profile.depth : std::min(profile.depth, rx_frames);

  exchange.inboxes = std::vector<Exchange::Inbox>(partitions);
  for (unsigned to = 0; to < partitions; ++to) {
    Exchange::Inbox& inbox = exchange.inboxes[to];
    inbox.received.resize(partitions);
    inbox.to_send.resize(partitions);
    for (unsigned from = 0; from < partitions; ++from) {
      if (from == to) continue;
      if (from < owners) inbox.received[from] = std::make_unique<Handoff>(rx_frames);
      if (to < owners) inbox.to_send[from] = std::make_unique<Handoff>(tx_handoff_frames);
    }
  }
}

class OpenPort final : public Port {
 public:
  OpenPort(std::string name, std::unique_ptr<Device> device, unsigned partitions)
      : name_(std::move(name)), device_(std::move(device)) {
    lay_out(exchange_, device_->profile(), partitions);
    if (uses_dma()) ++dma_ports;
    if (device_->profile().is_memory) return;  // it loses no frame, and borrows none for long
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  }

  ~OpenPort() override {
    watcher_ = {};
    if (uses_dma()) --dma_ports;
    const std::lock_guard lock(hotplug_mutex);
    const EalMessages unheard;
    exchange_.inboxes.clear();
    device_.reset();
  }

  std::unique_ptr<Wire> make_wire(cpt::Partition& partition) override {
    register_with_eal();
    return make_port_wire(*device_, exchange_, partition);
  }

 private:
  bool uses_dma() const { return device_->profile().borrowing == Borrowing::by_dma; }

  // Does for the wires what is too slow for a poll loop.
  void watch(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "railyard-port");
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopping;
    while (!stopping.wait_for(lock, stop, watch_interval, [&] { return stop.stop_requested(); })) {
      exchange_.missed = device_->count_missed();
      if (exchange_.is_stuck) restart();
    }
  }

  // After a failure the port stays marked as stuck, so this is tried again.
  void restart() {
    const EalMessages messages;
    const Result<> restarted = device_->restart();
    if (restarted) {
      log::warn("device {}: restarted, because it had stopped sending", name_);
    } else if (!is_broken_) {
      log::warn("device {}: {}", name_, restarted.error().message);
    }
    is_broken_ = !restarted;
    exchange_.is_stuck = is_broken_;
  }

  std::string name_;
  std::unique_ptr<Device> device_;
  Exchange exchange_;
  bool is_broken_ = false;
  std::jthread watcher_;
};

}  // namespace

Result<std::unique_ptr<Port>> Port::open(const InterfaceConfig& config, unsigned partitions,
                                         cpt::ControlPlane& control) {
  const DeviceSpec spec(config.device);
  Result<std::unique_ptr<Port>> port;
  control.run_apart([&] {
    const std::lock_guard lock(hotplug_mutex);
    const EalMessages messages;
    port = spec.check()
               .and_then(Gate::prepare_process)
               .and_then(start_eal)
               .and_then([&] { return open_device(config, partitions); })
               .map([&](std::unique_ptr<Device> device) -> std::unique_ptr<Port> {
                 return std::make_unique<OpenPort>(spec.name(), std::move(device), partitions);
               });
  });
  // Only its name, since the arguments may hold a secret.
  if (!port) return failure("device {}: {}", spec.name(), port.error().message);
  return port;
}

std::optional<unsigned> numa_node_of_device(const std::string& device) {
  const DeviceSpec spec(device);
  const std::string& name = spec.name();
  const std::string interface = spec.find("iface").value_or(name);
  for (const std::string& directory : {"bus/pci/devices/" + name, "bus/pci/devices/0000:" + name,
                                       "class/net/" + interface + "/device"}) {
    int node = -1;
    if (std::ifstream("/sys/" + directory + "/numa_node") >> node && node >= 0) return node;
  }
  return std::nullopt;
}

std::optional<Buffer> allocate_for_dma(std::size_t size, unsigned numa_node) {
  if (dma_ports == 0) return std::nullopt;
  void* memory = rte_zmalloc_socket(nullptr, size, 0, static_cast<int>(numa_node));
  if (memory == nullptr) return std::nullopt;
  return Buffer({static_cast<std::byte*>(memory), size}, rte_free);
}

}  // namespace railyard::ethdev
