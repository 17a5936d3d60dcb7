#include <fstream>

#include "pmd/ethdev/dpdk/device_spec.hpp"
#include "pmd/ethdev/dpdk/unix_socket.hpp"
#include "unit/dpdk/ends.hpp"

namespace railyard::ethdev {
namespace {

using testing::HasSubstr;

std::string refusal(const std::string& device) {
  const auto port = open_port(device);
  return port ? "opened" : port.error().message;
}

TEST(DeviceSpec, DefaultsYieldToTheUsersArguments) {
  DeviceSpec spec("vdev:net_af_packet_a,iface=eth0,qpairs=3");
  EXPECT_EQ(spec.kind(), DeviceKind::af_packet);
  EXPECT_EQ(spec.number("qpairs", 1, 1, 8).value(), 3U);
  EXPECT_EQ(spec.number("framecnt", 512, 1, 4096).value(), 512U);
  EXPECT_EQ(spec.text(), "vdev:net_af_packet_a,iface=eth0,qpairs=3,framecnt=512");
}

TEST(DeviceSpec, APciDeviceIsPassedOnAsGiven) {
  DeviceSpec spec("0000:3b:00.0,representor=[0,2],flag");
  spec.make_name_unique();
  EXPECT_EQ(spec.kind(), DeviceKind::nic);
  EXPECT_EQ(spec.text(), "0000:3b:00.0,representor=[0,2],flag");
}

TEST(Port, ARefusalNamesTheDeviceAndTheCause) {
  const MemifRail rail;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"net_memif0,role=server", "device net_memif0: it names no socket"},
      {rail.server() + ",bzise=2048", "unknown argument 'bzise'"},
      {rail.server() + ",bsize=100", "bsize=100 is not a number from 1414"},
      {rail.server() + ",id=", "id needs a value"},
      {rail.server() + ",role=client", "role is given twice"},
      {rail.client() + ",zero-copy=yes", "zero-copy"},
      {rail.server() + "/missing/rail.sock", "cannot listen on"},
      {rail.client() + std::string(200, 'x'), "too long"},
      {"net_ring0", "pair=NAME"},
      {"net_af_packet0", "iface=NAME"},
      {"net_af_xdp0,iface=railyard-none", "there is no interface 'railyard-none'"},
      {"net_nothing0", "device net_nothing0: DPDK cannot open it"},
      {"ffff:ff:1f.6", "vfio-pci"},
  };
  for (const auto& [device, expected] : cases) EXPECT_THAT(refusal(device), HasSubstr(expected));
}

TEST(Port, TheMtuLimitsFrames) {
  const MemifRail rail;
  EXPECT_GT(End(rail.server()).wires[0]->traits().max_frame, 16384U);
  EXPECT_EQ(End(rail.server() + ",bsize=4096").wires[0]->traits().max_frame, 4096U);
  EXPECT_EQ(End(rail.server(), 1, 1500).wires[0]->traits().max_frame, 1514U);
  EXPECT_EQ(End("net_null0", 2).wires[0]->traits().max_frame, 9014U);
  EXPECT_EQ(End("net_null0", 2, 2000).wires[0]->traits().max_frame, 2014U);
  EXPECT_FALSE(open_port(rail.server(), 1, 576));
}

TEST(Port, ADeviceIsOpenOnlyOnce) {
  const End null("net_null0");
  EXPECT_THAT(refusal("net_null0"), HasSubstr("in use"));
  const End a("net_ring0,pair=full");
  const End b("net_ring0,pair=full");
  EXPECT_THAT(refusal("net_ring0,pair=full"), HasSubstr("two ends"));
}

TEST(Port, VirtualPortsGainNothingFromDmaMemory) {
  const End end("net_ring0,pair=test");
  EXPECT_FALSE(allocate_for_dma(4096, 0));
  EXPECT_FALSE(numa_node_of_device("net_ring0,pair=test"));
}

TEST(Port, EitherEndCanLeaveAndReturn) {
  const MemifRail rail;
  const std::string abstract = ",socket-abstract=yes";
  for (const auto& [staying, leaving] :
       {std::pair(rail.server(), rail.client()), std::pair(rail.client(), rail.server()),
        std::pair(rail.client() + abstract, rail.server() + abstract),
        std::pair<std::string, std::string>("net_ring0,pair=test", "net_ring1,pair=test")}) {
    End a(staying);
    for (unsigned partitions = 1; partitions <= 3; ++partitions) {
      End b(leaving, partitions);
      connect(b, a);
    }
  }
  EXPECT_TRUE(std::filesystem::is_empty(rail.directory));
}

TEST(Memif, OnlyADeadServersSocketIsReplaced) {
  const MemifRail rail;
  std::ofstream(rail.socket()) << "not a socket";
  EXPECT_THAT(refusal(rail.server()), HasSubstr("cannot listen"));
  ASSERT_TRUE(std::filesystem::remove(rail.socket()));

  ASSERT_TRUE(listen_on({rail.socket()}));  // closed at once, which leaves the file
  End server(rail.server());
  EXPECT_THAT(refusal(rail.server()), HasSubstr("only one end role=server"));
  End client(rail.client());
  connect(server, client);
}

TEST(Memif, AServerOutlivesClientsThatHangUpAtOnce) {
  const MemifRail rail;
  End server(rail.server());
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(connect_to({rail.socket()}));
  End client(rail.client());
  connect(server, client);
}

TEST(Memif, AClientThatDoesNotFitIsTurnedAway) {
  const MemifRail rail;
  End server(rail.server() + ",secret=right");
  for (const char* arguments : {",secret=wrong", ",secret=right,bsize=2048"}) {
    End client(rail.client() + arguments);
    ASSERT_TRUE(send(*client.wires[0], 0, make_frame(0, 0)));
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
    settle(client, server);
    EXPECT_TRUE(server.received[0].empty());
  }
  End client(rail.client() + ",secret=right");
  connect(server, client);
}

}  // namespace
}  // namespace railyard::ethdev
