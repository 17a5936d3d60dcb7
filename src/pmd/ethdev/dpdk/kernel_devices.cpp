// af_packet and af_xdp: ports on an interface that stays with the kernel.
#include <bpf/libbpf.h>
#include <linux/ethtool.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <rte_ethdev.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <xdp/libxdp.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "pmd/ethdev/dpdk/device.hpp"
#include "pmd/ethdev/dpdk/eal.hpp"
#include "pmd/ethdev/dpdk/unix_socket.hpp"

namespace railyard::ethdev {
namespace {

constexpr unsigned most_queues = 128;

struct KernelInterface {
  static Result<KernelInterface> of(const DeviceSpec& spec) {
    const auto name = spec.find("iface");
    const Descriptor any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq request{};
    name->copy(request.ifr_name, IFNAMSIZ - 1);
    if (name->size() >= IFNAMSIZ || ioctl(any.get(), SIOCGIFMTU, &request) != 0) {
      return failure("there is no interface '{}'; `ip link` lists them", *name);
    }
    const auto mtu = static_cast<unsigned>(request.ifr_mtu);

    ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS};
    request.ifr_data = reinterpret_cast<char*>(&channels);
    ioctl(any.get(), SIOCETHTOOL, &request);  // a driver that does not answer has one
    return KernelInterface{mtu, std::max(1U, channels.combined_count)};
  }

  unsigned mtu;
  unsigned channels;
};

// The drivers do not show their sockets, so we look for them among the process's descriptors.
std::set<int> sockets_of(int family) {
  std::set<int> sockets;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", none)) {
    const int fd = std::stoi(entry.path().filename());
    int found = AF_UNSPEC;
    socklen_t size = sizeof found;
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &found, &size);
    if (found == family) sockets.insert(fd);
  }
  return sockets;
}

// Returns the size that the kernel granted, which is less without CAP_NET_ADMIN.
int enlarge_send_buffer(int socket) {
  int bytes = 2 << 20;
  socklen_t size = sizeof bytes;
  if (setsockopt(socket, SOL_SOCKET, SO_SNDBUFFORCE, &bytes, size) != 0) {
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &bytes, size);
  }
  getsockopt(socket, SOL_SOCKET, SO_SNDBUF, &bytes, &size);
  return bytes;
}

class AfPacketDevice final : public Device {
  static constexpr unsigned slot_overhead = 96;  // the kernel's header, and padding
  static constexpr unsigned largest_slot = 32768;
  static constexpr unsigned ring_bytes = 8 << 20;

  Result<> attach(DeviceSpec spec) override {
    const auto interface = KernelInterface::of(spec);
    if (!interface) return failure(interface);
    if (auto sized = size_rings(spec, interface->mtu); !sized) return sized;
    spec.set_default("qdisc_bypass", "0");

    // The driver opens one socket for each queue, in order.
    const std::set<int> before = sockets_of(AF_PACKET);
    if (auto probed = probe(spec); !probed) return probed;
    std::ranges::set_difference(sockets_of(AF_PACKET), before, std::back_inserter(sockets_));
    if (sockets_.size() != profile_.queues) return failure("cannot find its sockets; mount /proc");
    return {};
  }

  Result<> size_rings(DeviceSpec& spec, unsigned mtu) {
    const unsigned frame = ethernet_header_size + std::min(mtu, config_.mtu.value_or(mtu));
    const auto slot = spec.number(
        "framesz", std::clamp(std::bit_ceil(frame + slot_overhead), 2048U, largest_slot), 2048,
        largest_slot);
    if (!slot) return failure(slot);
    const auto block = spec.number("blocksz", std::max<unsigned>(*slot, getpagesize()), *slot, ~0U);
    if (!block) return failure(block);
    if (*block % *slot != 0) return failure("blocksz must be a multiple of framesz");
    const auto slots = spec.number("framecnt", std::min(2048U, ring_bytes / *slot), 32, 32768);
    if (!slots) return failure(slots);
    const auto queues = spec.number("qpairs", std::min(partitions_, 8U), 1, most_queues);
    if (!queues) return failure(queues);

    profile_ = {.queues = *queues,
                .depth = *slots,
                .max_frame = std::min(frame, *slot - slot_overhead),
                .buffer_size = *slot,  // the driver copies a whole slot without checking
                .borrowing = Borrowing::by_copy};
    return {};
  }

  Result<> start() override {
    for (unsigned index = 0; index < profile_.queues; ++index) {
      queue(index).socket = sockets_[index];
      // poll(2) reports a socket as writable while less than half of its buffer is in use.
      queue(index).socket_limit = enlarge_send_buffer(sockets_[index]) / 2 - 1;
    }
    return Device::start();
  }

  std::uint64_t count_missed() override {
    for (const int socket : sockets_) {
      tpacket_stats since_last{};
      socklen_t size = sizeof since_last;
      getsockopt(socket, SOL_PACKET, PACKET_STATISTICS, &since_last, &size);
      missed_ += since_last.tp_drops;
    }
    return missed_;
  }

  std::string_view advice() const override {
    return "af_packet needs root, or CAP_NET_RAW and CAP_IPC_LOCK";
  }

  std::vector<int> sockets_;
  std::uint64_t missed_ = 0;
};

// libbpf and libxdp print warnings when all is well. Only the kernel's refusals are worth keeping.
template <class Level>
int keep_kernel_errors(Level /*level*/, const char* format, va_list arguments) {
  std::array<char, 256> line{};
  std::vsnprintf(line.data(), line.size(), format, arguments);
  if (std::strstr(line.data(), "Kernel error") != nullptr) EalMessages::add(line.data());
  return 0;
}

class AfXdpDevice final : public Device {
 public:
  // The driver leaves its sockets open, which keeps the interface from being used again.
  ~AfXdpDevice() override {
    remove_port();
    for (const int socket : sockets_of(AF_XDP)) {
      if (sockets_.contains(socket)) close(socket);
    }
  }

 private:
  static constexpr unsigned ring_depth = 2048;  // the driver's fill and completion rings are fixed

  Result<> attach(DeviceSpec spec) override {
    const auto interface = KernelInterface::of(spec);
    if (!interface) return failure(interface);
    // A socket gets only the frames of its own channel, so take them all.
    const auto queues = spec.number(
        "queue_count", spec.find("start_queue") ? 1 : interface->channels, 1, most_queues);
    if (!queues) return failure(queues);
    // Without busy polling, an empty receive may sleep for a second.
    if (const auto budget = spec.number("busy_budget", 64, 1, 65535); !budget) {
      return failure(budget);
    }
    // A driver that fails to bind takes the XDP program away from the node that is using it.
    auto claim = listen_on({fmt::format("railyard-xdp-{}", *spec.find("iface")), true});
    if (!claim) return failure("another node has the interface; give each one of its own");
    claim_ = std::move(*claim);

    libbpf_set_print(keep_kernel_errors);
    libxdp_set_print(keep_kernel_errors);
    setenv("LIBXDP_OBJECT_PATH", RAILYARD_XDP_OBJECT_PATH, /*replace=*/0);
    if (auto probed = probe(spec); !probed) return probed;

    rte_eth_dev_info info{};
    rte_eth_dev_info_get(id(), &info);
    profile_ = {
        .queues = *queues,
        .depth = ring_depth,
        .max_frame = ethernet_header_size + std::min<unsigned>(interface->mtu, info.max_mtu),
        .holds_mbufs = true};
    return {};
  }

  // A queue sends without a copy only from the pool that it receives into.
  Result<> make_pools() override {
    const unsigned in_port = 3 * ring_depth;  // to fill, to send, and sent
    const unsigned handed_off = partitions_ > 1 ? ring_depth : 0;
    const unsigned in_threads = (partitions_ + 1) * (mbufs_cached + tx_handoff_frames);
    for (Queue& queue : queues_) {
      const auto pool = make_page_pool(in_port + handed_off + in_threads, SOCKET_ID_ANY);
      if (!pool) return failure(pool);
      queue.rx_pool = queue.tx_pool = *pool;
    }
    return {};
  }

  Result<> set_up_queues() override {
    const std::set<int> before = sockets_of(AF_XDP);
    Result<> outcome = Device::set_up_queues();
    std::ranges::set_difference(sockets_of(AF_XDP), before,
                                std::inserter(sockets_, sockets_.end()));
    return outcome;
  }

  // The kernel frees a channel some time after its last socket has closed.
  bool may_open_later() const override { return !queues_.empty(); }

  std::string_view advice() const override {
    return "af_xdp needs root, an interface that no other XDP socket uses, and an MTU that XDP "
           "allows (about 3500 at most)";
  }

  Descriptor claim_;
  std::set<int> sockets_;
};

}  // namespace

std::unique_ptr<Device> make_af_packet_device() {
  return std::make_unique<AfPacketDevice>();
}

std::unique_ptr<Device> make_af_xdp_device() {
  return std::make_unique<AfXdpDevice>();
}

}  // namespace railyard::ethdev
