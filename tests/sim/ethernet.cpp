// An Ethernet port under the production transport, with all the faults that its cable has. Like a
// NIC, it reads borrowed memory only when a frame's turn comes.
#include "sim/ethernet.hpp"

#include <deque>

#include "pmd/ethdev/transport.hpp"

namespace railyard::sim {
namespace {

constexpr std::size_t ring_frames = 512;

ethdev::Mac mac_of(std::uint32_t address) {
  ethdev::Mac mac{std::byte{2}};
  store<std::uint32_t>(&mac[2], address);
  return mac;
}

class Port final : public Adapter {
 public:
  Port(Host& its_host, Jack& its_jack)
      : host(its_host),
        jack(its_jack),
        received(host.plan.partitions),
        transports_(std::make_shared<std::vector<ethdev::Transport*>>(host.plan.partitions)) {
    jack.driver = this;
  }

  ~Port() override { jack.driver = nullptr; }

  std::unique_ptr<lnet::Interface> attach(lnet::Engine& engine) override;

  Host& host;
  Jack& jack;
  std::vector<std::deque<Frame>> received;  // by partition

 private:
  ethdev::Transport::Siblings transports_;
};

void cross_switch(World& world, Jack& from, Frame frame) {
  const Cable& cable = from.cable;
  if (!cable.sends || world.chance(cable.loss)) return;
  // Only the host that an ARP question is about would answer it.
  const std::optional<ethdev::Arp> arp = ethdev::Arp::read(frame);
  Jack* to = world.jack_at(from.segment, arp ? arp->target.ip : load<std::uint32_t>(&frame[2]));
  if (to == nullptr || frame.size() > std::min(cable.passes, to->cable.passes)) return;
  if (to->receiving_until - world.now() > to->cable.time_for(to->cable.buffer)) {
    ++to->overflows;
    return;
  }
  // Ethernet's own checksum protects ARP.
  if (!arp && world.chance(cable.corruption))
    frame[world.draw(frame.size())] ^= std::byte{1} << world.draw(8);

  const Time due = world.arrive(from, *to, frame.size());
  for (int copies = world.chance(cable.duplication) ? 2 : 1; copies > 0; --copies) {
    const bool is_late = copies == 2 || world.chance(cable.reordering);
    const Duration lateness = is_late ? world.draw(world.chance(0.05) ? 20ms : 100us) : 0ns;
    world.at(due + lateness, [to, frame] { inject(*to, frame); });
  }
}

class SimulatedWire final : public ethdev::Wire {
 public:
  SimulatedWire(Port& port, unsigned partition)
      : port_(port),
        partition_(partition),
        traits_{mac_of(port.jack.nid.address32()), port.jack.cable.max_frame, ring_frames},
        building_(traits_.max_frame) {}

  const ethdev::WireTraits& traits() const override { return traits_; }

  bool receive(ethdev::FrameHandler& handler) override {
    std::deque<Frame>& frames = port_.received[partition_];
    const std::size_t burst = std::min<std::size_t>(frames.size(), 32);
    for (std::size_t i = 0; i < burst; ++i, frames.pop_front())
      handler.on_frame(frames.front(), false);
    return burst != 0;
  }

  std::byte* begin_frame(unsigned /*lane*/) override {
    was_full_ = queued_ - departed_ >= ring_frames;
    return was_full_ ? nullptr : building_.data();
  }

  void end_frame(std::size_t size, Bytes borrowed) override {
    ++queued_;
    World& world = port_.host.world;
    world.at(world.depart(port_.jack, size + borrowed.size()),
             [this, is_alive = std::weak_ptr(life_), borrowed,
              frame = Frame(building_.data(), building_.data() + size)]() mutable {
               if (is_alive.expired()) return;
               frame.insert(frame.end(), borrowed.begin(), borrowed.end());
               if (++departed_ == last_fence_ || was_full_) port_.host.wake(partition_);
               cross_switch(port_.host.world, port_.jack, std::move(frame));
             });
  }

  bool can_borrow(unsigned /*lane*/, Bytes /*bytes*/) override { return true; }
  bool flush() override { return false; }
  Fence raise_fence() override { return last_fence_ = queued_; }
  bool has_passed(Fence fence) override { return departed_ >= fence; }

 private:
  Port& port_;
  unsigned partition_;
  ethdev::WireTraits traits_;
  Frame building_;
  std::uint64_t queued_ = 0;
  std::uint64_t departed_ = 0;
  Fence last_fence_ = 0;
  bool was_full_ = false;
  std::shared_ptr<int> life_ = std::make_shared<int>();
};

std::unique_ptr<lnet::Interface> Port::attach(lnet::Engine& engine) {
  return std::make_unique<ethdev::Transport>(
      engine, NetConfig{.peer_credits = host.plan.peer_credits},
      InterfaceConfig{.nid = jack.nid, .prefix_length = 16},
      std::make_unique<SimulatedWire>(*this, engine.partition.index()), transports_);
}

}  // namespace

void inject(Jack& jack, const Frame& frame) {
  auto* port = static_cast<Port*>(jack.driver);
  if (port == nullptr || !jack.cable.receives) return;
  const unsigned partition = ethdev::lane_of(frame).value_or(0) % port->host.plan.partitions;
  if (port->received[partition].size() >= ring_frames) {
    ++jack.overflows;
    return;
  }
  port->received[partition].push_back(frame);
  port->host.wake(partition);
}

std::unique_ptr<Adapter> make_ethernet_adapter(Host& host, Jack& jack) {
  return std::make_unique<Port>(host, jack);
}

}  // namespace railyard::sim
