#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "config/load.hpp"
#include "config/source.hpp"
#include "config/validate.hpp"

namespace railyard::config {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Host test_host() {
  Host host;
  for (const char* text :
       {"lo=127.0.0.1/8", "eth0=2001:db8::5/64", "eth0=10.0.0.5/24", "eth0=10.0.0.6/24",
        "eth0:1=10.0.1.5/25", "eth1=fe80::1/64", "eth1=2001:db8:1::1/48", "eth2=fe80::2/64"}) {
    host.push_back(HostInterface::parse(text).value());
  }
  return host;
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "accepted" : result.error().message;
}

Config accepted(const std::string& toml) {
  const Result<Config> config = parse(toml, test_host());
  EXPECT_EQ(error_of(config), "accepted");
  return config.value();
}

std::vector<std::string> interfaces_of(const Config& config) {
  std::vector<std::string> found;
  for (const NetConfig& net : config.nets) {
    for (const InterfaceConfig& each : net.interfaces) {
      found.push_back(
          fmt::format("{} {}/{}", each.device, to_string(each.nid), each.prefix_length));
    }
  }
  return found;
}

/// A net whose interfaces start on line 5.
std::string net_with(std::string_view driver, std::string_view interfaces) {
  return fmt::format("[[net]]\nname = 'tcp1'\ndriver = '{}'\ninterfaces = [\n{}\n]\n", driver,
                     interfaces);
}

std::string dpdk_port_with(std::string_view keys) {
  return net_with("dpdk", fmt::format("{{ device = 'net_ring0,pair=a', {} }}", keys));
}

struct Refusal {
  std::string toml;
  int line;
  std::string cause;
};

void expect_refused(std::initializer_list<Refusal> refusals) {
  for (const auto& [toml, line, cause] : refusals) {
    EXPECT_THAT(error_of(parse(toml, test_host())),
                AllOf(StartsWith(fmt::format("<text>:{}: ", line)), HasSubstr(cause)))
        << toml.substr(0, 300);
  }
}

TEST(Toml, ReadsEveryKey) {
  const Config config = accepted(R"(
    [node]
    control = "run/node.sock"
    selftest = true
    timeout = 2.5
    port = 1988
    discovery = false
    [cpt]
    cores = "2-4,8"
    spin = true
    [[net]]
    name = "tcp2"
    driver = "dpdk"
    peer_credits = 16
    interfaces = [{ device = "3b:00.0", address = "10.2.0.5/16", gateway = "10.2.0.1", mtu = 1400 }]
    [[net]]
    name = "tcp"
    conns_per_peer = 4
    interfaces = ["eth0"]
    [[peer]]
    nids = ["10.2.0.6@tcp2", "10.3.0.6@o2ib"]
  )");
  EXPECT_EQ(config.control, "run/node.sock");
  EXPECT_TRUE(config.selftest && config.spin && !config.discovery);
  EXPECT_EQ(config.timeout, 2500ms);
  EXPECT_EQ(config.port, 1988);
  EXPECT_THAT(config.cores, ElementsAre(2, 3, 4, 8));
  ASSERT_THAT(interfaces_of(config),
              ElementsAre("3b:00.0 10.2.0.5@tcp2/16", "eth0 10.0.0.5@tcp/24"));
  EXPECT_EQ(config.nets[0].driver, DriverKind::dpdk);
  EXPECT_EQ(config.nets[0].peer_credits, 16U);
  EXPECT_EQ(config.nets[0].interfaces[0].gateway, 0x0a020001U);
  EXPECT_EQ(config.nets[0].interfaces[0].mtu, 1400U);
  EXPECT_EQ(config.nets[1].driver, DriverKind::socket);
  EXPECT_EQ(config.nets[1].conns_per_peer, 4U);
  EXPECT_EQ(to_string(config.peers.at(0).nids.at(1)), "10.3.0.6@o2ib");
}

TEST(Toml, CoresAreANumberOrAList) {
  EXPECT_THAT(accepted("cpt.cores = 3").cores, ElementsAre(3));
  EXPECT_THAT(accepted("cpt.cores = [3, 1]").cores, ElementsAre(3, 1));
}

TEST(Toml, ResolvesKernelInterfacesAgainstTheHost) {
  const Config config = accepted(net_with("socket", "'eth0', 'eth0:1', 'eth1'") + R"(
    [[net]]
    name = "tcp2"
    interfaces = [
      { device = "eth0", address = "2001:db8::5/64" },
      { device = "eth0:1" },
      { device = "lo", address = "127.0.0.2/8" },
    ])");
  EXPECT_THAT(
      interfaces_of(config),
      ElementsAre("eth0 10.0.0.5@tcp1/24", "eth0:1 10.0.1.5@tcp1/25", "eth1 2001:db8:1::1@tcp1/48",
                  "eth0 2001:db8::5@tcp2/64", "eth0:1 10.0.1.5@tcp2/25", "lo 127.0.0.2@tcp2/8"));
}

TEST(Toml, ResolvesAgainstThisHostByDefault) {
  const Result<Config> config = Config::parse(net_with("socket", "'lo'"));
  ASSERT_EQ(error_of(config), "accepted");
  EXPECT_THAT(interfaces_of(*config), ElementsAre("lo 127.0.0.1@tcp1/8"));
}

TEST(Toml, ReadsWindowsFiles) {
  const Config config = accepted("\ufeff[[net]]\r\nname = 'tcp'\r\ninterfaces = ['eth0']\r\n");
  EXPECT_THAT(interfaces_of(config), ElementsAre("eth0 10.0.0.5@tcp/24"));
}

TEST(Refusals, NameTheCharacterThatAnEditorChanged) {
  expect_refused({
      {"[node]\ncontrol = \u201cx\u201d", 2, "curly quote"},
      {"[node]\r\nport =\u00a0988\r\n", 2, "no-break space"},
      {"[cpt]\ncores = '2\u20135'", 2, "typographic dash"},
      {std::string("\xff\xfe[\0n\0", 6), 1, "UTF-16"},
      {"[node]\ncontrol = \"a\\u0000b\"", 2, "control character"},
      {"[node]\ncontrol = 'a '", 2, "ends with a space"},
  });
}

TEST(Refusals, NameTheNearestKey) {
  expect_refused({
      {"\n[[nets]]", 2, R"(unknown key "nets" in the file; did you mean "net"?)"},
      {"[node]\nSelfTest = true", 2, R"(did you mean "selftest"?)"},
      {"[node]\ncores = 1", 2, "it belongs in [cpt]"},
      {"[[peer]]\nnid = []", 2, R"(did you mean "nids"?)"},
      {dpdk_port_with("adress = '10.0.0.1/8'"), 5, R"(did you mean "address"?)"},
      {net_with("dpkd", ""), 3, R"(did you mean "dpdk"?)"},
      {net_with("socket", "'eht1'"), 5, R"(the nearest is "eth1")"},
  });
}

TEST(Refusals, WrongTypesAndMissingKeys) {
  expect_refused({
      {"# nothing\n", 1, "nothing is configured"},
      {"[node]\nport = 1\nport = 2", 3, "redefine"},
      {"[node]\nselftest = 'yes'", 2, "selftest must be true or false, not text"},
      {"[node]\ntimeout = '5s'", 2, "a number of seconds"},
      {"[node]\nport = 9.5", 2, "a whole number, not a decimal"},
      {"[[node]]", 1, "node must be a table"},
      {"[net]\nname = 'tcp'", 1, "[[net]]"},
      {"[cpt]\ncores = true", 2, "2-5,8"},
      {"[[peer]]\nnids = '10.0.0.1'", 2, "a list"},
      {"[[peer]]\nnids = [\n1]", 3, "each entry of nids must be text"},
      {"\n[[net]]\ninterfaces = []", 2, "\"name\" is missing"},
      {net_with("socket", ""), 4, "no interfaces"},
      {net_with("dpdk", "'net_ring0'"), 5, "needs an address"},
      {net_with("dpdk", "{ device = '', address = '10.0.0.1/8' }"), 5, "no name"},
  });
}

TEST(Refusals, WhatIsNotSupportedYet) {
  expect_refused({
      {"[[net]]\nname = 'o2ib1'\ninterfaces = ['ib0']", 2, "not supported yet"},
      {net_with("verbs", "'eth0'"), 3, "not supported yet"},
      {"\n[[route]]\nnet = 'tcp2'", 2, "not supported yet"},
      {"[router]\nenable = true", 1, "not supported yet"},
      {"[[net]]\nname = 'kfi'", 2, "kfi is not supported"},
      {"[[net]]\nname = 'lo'", 2, "always there"},
  });
}

TEST(Refusals, BadAddresses) {
  expect_refused({
      {dpdk_port_with("address = '10.0.0.1'"), 5, "10.0.0.1/24"},
      {dpdk_port_with("address = '10.0.0.1/33'"), 5, "from 0 to 32"},
      {dpdk_port_with("address = '10.0.0.256/8'"), 5, "not an IP address"},
      {dpdk_port_with("address = '2001:db8::1/64'"), 5, "only IPv4"},
      {dpdk_port_with("address = '224.0.0.1/8'"), 5, "one host"},
      {dpdk_port_with("address = '10.0.0.255/24'"), 5, "first or last address"},
      {dpdk_port_with("address = '10.0.0.2/24', gateway = '10.0.1.1'"), 5, "outside the /24"},
      {dpdk_port_with("address = '10.0.0.2/24', gateway = '10.0.0.2'"), 5, "another host"},
      {dpdk_port_with("address = '10.0.0.2/24', gateway = '::1'"), 5, "not an IPv4 address"},
      {net_with("socket", "'eth2'"), 5, "neither an IPv4 nor a global IPv6"},
      {net_with("socket", "{ device = 'eth0', address = '10.0.0.7/24' }"), 5, "does not have"},
      {"[[peer]]\nnids = ['10.0.0.1@tpc']", 2, "not a NID"},
      {"[[peer]]\nnids = ['0@lo']", 2, "not the NID of one peer"},
      {"[[peer]]\nnids = []", 2, "at least one"},
  });
}

TEST(Refusals, SettingsOfAnotherDriver) {
  expect_refused({
      {net_with("socket", "{ device = 'eth0', mtu = 9000 }"), 5, "only for the dpdk"},
      {net_with("socket", "{ device = 'eth0', gateway = '10.0.0.1' }"), 5, "only for the dpdk"},
      {dpdk_port_with("address = '10.0.0.1/8'") + "conns_per_peer = 2", 7, "only for the socket"},
  });
}

TEST(Refusals, Duplicates) {
  const auto two_ports = [](std::string_view device, std::string_view address) {
    return net_with("dpdk", fmt::format("{{ device = '0000:3b:00.0', address = '10.0.0.1/8' }},\n"
                                        "{{ device = '{}', address = '{}' }}",
                                        device, address));
  };
  expect_refused({
      {net_with("socket", "'eth0'") + net_with("socket", "'eth1'"), 8,
       "net tcp1 is listed twice, first at <text>:2"},
      {net_with("socket", "'eth0',\n'eth0'"), 6, "\"eth0\" of tcp1 is listed twice"},
      {two_ports("3B:00.0,rxq_cqe_comp_en=0", "10.0.0.2/8"), 6, "\"0000:3b:00.0\" is listed twice"},
      {two_ports("0000:3b:00.1", "10.0.0.1/8"), 6, "NID 10.0.0.1@tcp1 is listed twice"},
      {"[cpt]\ncores = '1-3,2'", 2, "core 2 is listed twice"},
      {"[[peer]]\nnids = ['10.0.0.1']\n[[peer]]\nnids = ['10.0.0.1@tcp0']", 4, "first at <text>:2"},
  });
}

TEST(Refusals, PastALimit) {
  std::string nids;
  std::string ports;
  for (unsigned i = 1; i <= max_nids_per_node + 1; ++i) {
    nids += fmt::format("'10.0.0.{}',", i);
    ports += fmt::format("{{ device = 'net_null{0}', address = '10.0.0.{0}/8' }},\n", i);
  }
  expect_refused({
      {fmt::format("[node]\ncontrol = '{:x<108}'", ""), 2, "the limit is 107"},
      {"[node]\ntimeout = 3601", 2, "to 3600 seconds"},
      {"[node]\ntimeout = 0", 2, "from 0.001"},
      {"[node]\ntimeout = nan", 2, "from 0.001"},
      {"[node]\ntimeout = 1e300", 2, "from 0.001"},
      {"[node]\nport = 0", 2, "from 1 to 65535"},
      {"[node]\nport = 65536", 2, "out of range"},
      {"[cpt]\ncores = -1", 2, "out of range"},
      {"[cpt]\ncores = 8192", 2, "limit of 8191"},
      {"[cpt]\ncores = []", 2, "empty"},
      {"[cpt]\ncores = '0-4294967295'", 2, "more than 128"},
      {dpdk_port_with("address = '10.0.0.1/8', mtu = 1399"), 5, "from 1400"},
      {net_with("socket", "'eth0'") + "peer_credits = 0", 7, "from 1 to 65535"},
      {net_with("socket", "'eth0'") + "conns_per_peer = 128", 7, "from 1 to 127"},
      {"[[peer]]\nnids = [" + nids + "]", 2, "at most 199 NIDs"},
      {net_with("dpdk", ports), 204, "at most 199 interfaces"},
      {"\n" + std::string(max_line_length + 1, '#'), 2, "limit of 16 KiB"},
  });
}

TEST(Validate, NamesTheSettingOfAHandMadeConfig) {
  EXPECT_EQ(error_of(validate({})), "accepted");
  Config config = accepted(dpdk_port_with("address = '10.0.0.1/8'"));
  config.nets[0].interfaces[0].prefix_length = 64;
  EXPECT_THAT(error_of(validate(config)), StartsWith("net[0].interfaces[0].address: a prefix"));
  config.nets[0].net.number = 7;
  EXPECT_THAT(error_of(validate(config)), HasSubstr("10.0.0.1@tcp1 is not on net tcp7"));
  EXPECT_THAT(error_of(validate({.timeout = std::chrono::milliseconds::max()})),
              StartsWith("node.timeout: "));
}

class Files : public testing::Test {
 protected:
  Files() { fs::create_directory(folder_); }
  ~Files() override { fs::remove_all(folder_); }

  fs::path write(const std::string& name, const std::string& text) const {
    std::ofstream(folder_ / name) << text;
    return folder_ / name;
  }

  const fs::path folder_ = fs::temp_directory_path() / fmt::format("railyard-config-{}", getpid());
};

TEST_F(Files, AddUpAndMayNameThisNodeAsAPeer) {
  const std::array files = {
      write("node.toml", "node.port = 1\n" + net_with("socket", "'eth0'")),
      write("site.toml", "node.selftest = true\n[[peer]]\nnids = ['10.0.0.5@tcp1']"),
      write("empty.toml", "")};
  const Config config = load(files, test_host()).value();
  EXPECT_TRUE(config.port == 1 && config.selftest);
  EXPECT_EQ(config.peers.at(0).nids.at(0), config.nets.at(0).interfaces.at(0).nid);
}

TEST_F(Files, MayNotRepeatEachOther) {
  const fs::path first = write("a.toml", "node.port = 1\n[[peer]]\nnids = ['10.0.0.1']");
  const auto error_with = [&](const std::string& second) {
    return error_of(Config::load(std::array{first, write("b.toml", second)}));
  };
  EXPECT_THAT(error_with("[node]\nport = 2"),
              HasSubstr("b.toml:2: port is already set at " + first.string() + ":1"));
  EXPECT_THAT(error_with("[[peer]]\nnids = ['10.0.0.1']"),
              AllOf(HasSubstr("b.toml:2: "), HasSubstr("a.toml:3")));
}

TEST_F(Files, ThatCannotBeReadAreRefused) {
  EXPECT_THAT(error_of(Config::load(folder_ / "none.toml")), HasSubstr("none.toml: No such file"));
  EXPECT_THAT(error_of(Config::load(folder_)), HasSubstr("Is a directory"));
  EXPECT_THAT(error_of(Config::load("/dev/zero")), HasSubstr("limit of 32 MiB"));
}

TEST(Examples, AllLoad) {
  unsigned count = 0;
  for (const auto& entry : fs::recursive_directory_iterator(RAILYARD_EXAMPLE_CONFIGS)) {
    if (entry.is_directory()) continue;
    EXPECT_EQ(error_of(load({&entry.path(), 1}, test_host())), "accepted");
    ++count;
  }
  EXPECT_GE(count, 5U);
}

}  // namespace
}  // namespace railyard::config
