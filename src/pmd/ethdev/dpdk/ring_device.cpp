// net_ring: two ports of one process that give the same `pair=` are joined crosswise.
#include <rte_errno.h>
#include <rte_eth_ring.h>
#include <rte_mbuf.h>

#include <array>
#include <map>

#include "base/error.hpp"
#include "pmd/ethdev/dpdk/device.hpp"

namespace railyard::ethdev {
namespace {

constexpr unsigned ring_depth = 128;

using Rings = std::array<rte_ring*, memory_queues>;

void discard_frames(const Rings& rings) {
  for (rte_ring* ring : rings) {
    void* frame = nullptr;
    while (ring != nullptr && rte_ring_dequeue(ring, &frame) == 0) {
      rte_pktmbuf_free(static_cast<rte_mbuf*>(frame));
    }
  }
}

// What joins the ends. Ports are opened and closed one at a time, so it needs no lock.
struct Cable {
  ~Cable() {
    for (const Rings& rings : towards) {
      discard_frames(rings);
      for (rte_ring* ring : rings) rte_ring_free(ring);
    }
  }

  static std::shared_ptr<Cable> named(const std::string& name) {
    static std::map<std::string, std::weak_ptr<Cable>> cables;
    std::erase_if(cables, [](const auto& entry) { return entry.second.expired(); });
    if (auto cable = cables[name].lock()) return cable;

    static unsigned rings_made = 0;
    auto cable = std::make_shared<Cable>();
    for (Rings& rings : cable->towards) {
      for (rte_ring*& ring : rings) {
        ring = rte_ring_create(fmt::format("railyard_cable{}", rings_made++).c_str(), ring_depth,
                               SOCKET_ID_ANY, RING_F_SP_ENQ | RING_F_SC_DEQ | RING_F_EXACT_SZ);
        if (ring == nullptr) return nullptr;
      }
    }
    cables[name] = cable;
    return cable;
  }

  std::array<Rings, 2> towards{};
  std::array<bool, 2> is_plugged{};
  std::vector<MbufPool> pools;  // the mbufs themselves cross, and may outlive their sender
};

class RingDevice final : public Device {
 public:
  ~RingDevice() override {
    if (!cable_) return;
    discard_frames(cable_->towards[end_]);
    cable_->is_plugged[end_] = false;
  }

 private:
  Result<> attach(DeviceSpec spec) override {
    const auto pair = spec.find("pair");
    const auto cable = Cable::named(*pair);
    if (!cable) return check(-ENOMEM, "make its rings");
    end_ = cable->is_plugged[0] ? 1 : 0;
    if (cable->is_plugged[end_]) return failure("pair={} has two ends already; rename it", *pair);
    cable_ = cable;
    cable_->is_plugged[end_] = true;

    const int id = rte_eth_from_rings(spec.name().c_str(), cable_->towards[end_].data(),
                                      memory_queues, cable_->towards[1 - end_].data(),
                                      memory_queues, static_cast<unsigned>(SOCKET_ID_ANY));
    if (id < 0) return check(-rte_errno, "open it");
    adopt(id);
    profile_ = {.queues = memory_queues,
                .depth = ring_depth,
                .max_frame = memory_frame,
                .buffer_size = 0,
                .is_memory = true,
                .holds_mbufs = true};
    return {};
  }

  Result<> start() override {
    std::erase_if(cable_->pools, [](const MbufPool& pool) {
      return pool.use_count() == 1 && rte_mempool_full(pool.get());
    });
    cable_->pools.push_back(queue(0).tx_pool);
    return Device::start();
  }

  std::string_view advice() const override { return "open fewer ports in this process"; }

  std::shared_ptr<Cable> cable_;
  unsigned end_ = 0;
};

}  // namespace

std::unique_ptr<Device> make_ring_device() {
  return std::make_unique<RingDevice>();
}

}  // namespace railyard::ethdev
