// A port with its partitions and wires, all turned by the test's own thread.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "pmd/ethdev/dpdk/port.hpp"

namespace railyard::ethdev {

using Frame = std::vector<std::byte>;

/// A UDP frame to `lane`, whose other bytes depend on `serial`.
inline Frame make_frame(unsigned lane, unsigned serial, std::size_t size = 64) {
  Frame frame(size);
  for (std::size_t i = 0; i < size; ++i) frame[i] = static_cast<std::byte>(i * 7 + serial);
  store<std::uint32_t>(frame.data(), serial);
  store<std::uint16_t, ByteOrder::big>(&frame[12], 0x0800);
  frame[14] = std::byte{0x45};
  frame[23] = std::byte{17};
  store<std::uint16_t, ByteOrder::big>(&frame[36], first_udp_port + lane);
  return frame;
}

/// Lends all but the first `copied` bytes. False if the wire pushes back.
inline bool send(Wire& wire, unsigned lane, Bytes frame, std::size_t copied = SIZE_MAX) {
  std::byte* room = wire.begin_frame(lane);
  if (room == nullptr) return false;
  copied = std::min(copied, frame.size());
  std::memcpy(room, frame.data(), copied);
  wire.end_frame(copied, frame.subspan(copied));
  return true;
}

inline std::uint64_t count_of(cpt::Partition& partition, std::string_view name) {
  std::uint64_t total = 0;
  for (const cpt::Counter& counter : partition.counters()) {
    if (counter.name() == name) total += counter.value();
  }
  return total;
}

inline Result<std::unique_ptr<Port>> open_port(const std::string& device, unsigned partitions = 1,
                                               std::optional<unsigned> mtu = {}) {
  static const cpt::Topology topology;
  static cpt::ControlPlane control(topology, topology.inherited_cores());
  return Port::open({.device = device, .nid = Nid(Net{}, 0xc0000201), .mtu = mtu}, partitions,
                    control);
}

class End {
 public:
  struct Inbox final : FrameHandler, std::vector<Frame> {
    void on_frame(Bytes frame, bool /*ip_checked*/) override {
      emplace_back(frame.begin(), frame.end());
    }
  };

  explicit End(const std::string& device, unsigned count = 1, std::optional<unsigned> mtu = {})
      : partitions(cpt::Partition::make_group(count)), received(count) {
    auto opened = open_port(device, count, mtu);
    if (!opened) throw std::runtime_error(opened.error().message);
    port = std::move(*opened);
    for (const auto& partition : partitions) wires.push_back(port->make_wire(*partition));
  }

  void turn_one(unsigned index, Duration step = std::chrono::microseconds(10)) {
    partitions[index]->turn(partitions[index]->now() + step);
    wires[index]->receive(received[index]);
    wires[index]->flush();
  }

  void turn(Duration step = std::chrono::microseconds(10)) {
    for (unsigned index = 0; index < wires.size(); ++index) turn_one(index, step);
  }

  std::uint64_t count(std::string_view name) const {
    std::uint64_t total = 0;
    for (const auto& partition : partitions) total += count_of(*partition, name);
    return total;
  }

  std::vector<std::unique_ptr<cpt::Partition>> partitions;
  std::unique_ptr<Port> port;
  std::vector<std::unique_ptr<Wire>> wires;
  std::vector<Inbox> received;
};

inline void settle(End& a, End& b) {
  for (int round = 0; round < 200; ++round) {
    a.turn();
    b.turn();
  }
}

/// Waits until a frame has gone each way, and forgets it.
inline void connect(End& a, End& b) {
  for (End* from : {&a, &b}) {
    End& to = from == &a ? b : a;
    ASSERT_TRUE(send(*from->wires[0], 0, make_frame(0, 0)));
    for (int tries = 0; tries < 10'000 && to.received[0].empty(); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      a.turn();
      b.turn();
    }
    ASSERT_EQ(to.received[0].size(), 1U);
    settle(a, b);
    to.received[0].clear();
  }
}

/// The device strings of a memif rail, in a directory of its own.
struct MemifRail {
  MemifRail() { EXPECT_NE(mkdtemp(directory.data()), nullptr); }
  ~MemifRail() { std::filesystem::remove_all(directory); }

  std::string socket() const { return directory + "/rail.sock"; }
  std::string server() const { return "net_memif0,role=server,socket=" + socket(); }
  std::string client() const { return "net_memif0,role=client,socket=" + socket(); }

  std::string directory = testing::TempDir() + "railyard-test-XXXXXX";
};

}  // namespace railyard::ethdev
