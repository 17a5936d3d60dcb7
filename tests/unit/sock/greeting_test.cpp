// Greetings, and the rules for which connections to have.
#include "pmd/sock/kernel/subnets.hpp"
#include "pmd/sock/roster.hpp"
#include "unit/sock/frames.hpp"

namespace railyard::sock {
namespace {

using Verdict = Roster::Verdict;

const Nid low = nid("10.0.0.1@tcp1");
const Nid high = nid("10.0.1.0@tcp1");

Stream call(const Hello& hello) {
  Stream bytes;
  append_request(bytes, hello.receiver);
  append_hello(bytes, hello);
  return bytes;
}

Hello hello_as(Role role, std::uint64_t incarnation = 7, std::uint32_t version = 3) {
  return {{version}, low, high, incarnation, role};
}

GreetingReader read_call_with(std::size_t offset, std::uint32_t word) {
  Stream bytes = call(hello_as(Role::control));
  store<std::uint32_t>(&bytes[offset], word);
  GreetingReader reader(From::dialler);
  read_greeting(reader, bytes);
  return reader;
}

TEST(Greeting, EachVersionIsReadByteByByteAndNoFurther) {
  const Hello large{{4}, nid("fd00::1@tcp2"), nid("fd00::2@tcp2"), 9, Role::bulk_in};
  for (const auto& [hello, size] : {std::pair{hello_as(Role::any, 7, 2), 16 + 56},
                                    {hello_as(Role::control), 16 + 56},
                                    {hello_as(Role::bulk_out, 7, 4), 16 + 80},
                                    {large, 28 + 80}}) {
    Stream bytes = call(hello);
    EXPECT_EQ(bytes.size(), size);
    bytes.resize(bytes.size() + 5);
    GreetingReader reader(From::dialler);
    EXPECT_EQ(read_greeting(reader, bytes, 1).size(), 5);
    EXPECT_EQ(reader.fault(), Fault::none);
    EXPECT_EQ(reader.target(), hello.receiver);
    EXPECT_EQ(call(reader.hello()), call(hello));
  }
}

TEST(Greeting, ABigEndianPeerIsUnderstood) {
  Stream bytes = call(hello_as(Role::bulk_in));
  auto field = bytes.begin();
  for (const int size : {4, 4, 8, 4, 4, 8, 8, 4, 4, 8, 8, 4, 4}) {
    std::reverse(field, field + size);
    field += size;
  }
  GreetingReader reader(From::dialler);
  read_greeting(reader, bytes);
  EXPECT_TRUE(reader.hello().dialect.is_big_endian);
  EXPECT_EQ(reader.target(), high);
  EXPECT_EQ(call(reader.hello()), call(hello_as(Role::bulk_in)));
}

TEST(Greeting, FurtherAddressesAreReadUpToTheLimit) {
  EXPECT_EQ(read_call_with(68, 16).space().size(), 64);
  EXPECT_EQ(read_call_with(68, 17).fault(), Fault::length);
}

TEST(Greeting, EachBadFieldHasItsFault) {
  EXPECT_EQ(read_call_with(0, 1).fault(), Fault::magic);
  EXPECT_EQ(read_call_with(4, 3).fault(), Fault::version);
  EXPECT_EQ(read_call_with(16, 1).fault(), Fault::magic);
  EXPECT_EQ(read_call_with(20, 1).fault(), Fault::version);
  EXPECT_EQ(read_call_with(28, ~0U).fault(), Fault::address);
  EXPECT_EQ(read_call_with(64, 4).fault(), Fault::role);
}

TEST(Greeting, AnUnknownVersionIsToldOurs) {
  EXPECT_TRUE(read_call_with(0, 1).correction().empty());
  EXPECT_EQ(read_call_with(4, 3).correction().size(), 16);
  EXPECT_EQ(read_call_with(0, 0x45726963).correction().size(), 16);

  GreetingReader answer(From::acceptor);
  read_greeting(answer, read_call_with(20, 5).correction());
  EXPECT_EQ(answer.hello().dialect.version, 3);
  EXPECT_EQ(answer.hello().role, Role::refused);
}

void open_as(Roster& roster, Role role) {
  roster.on_dial_success();
  roster.add(hello_as(inverse(role)));
}

TEST(Roster, DialsControlAndThenBulkInTurn) {
  Roster roster(low, high, 2);
  EXPECT_EQ(roster.missing(), std::nullopt);
  roster.want_connections();
  for (const Role role :
       {Role::control, Role::bulk_in, Role::bulk_out, Role::bulk_in, Role::bulk_out}) {
    ASSERT_EQ(roster.missing(), role);
    open_as(roster, role);
  }
  EXPECT_EQ(roster.missing(), std::nullopt);
}

TEST(Roster, SettlesForFewerOnlyWithOneOfEachRole) {
  Roster roster(low, high, 8);
  open_as(roster, Role::control);
  open_as(roster, Role::bulk_in);
  for (int refusal = 0; refusal < 10; ++refusal)
    roster.on_dial_refusal(hello_as(Role::refused), {});
  EXPECT_EQ(roster.missing(), Role::bulk_out);

  open_as(roster, Role::bulk_out);
  for (int refusal = 0; refusal < 3; ++refusal) {
    EXPECT_EQ(roster.missing(), Role::bulk_in);
    roster.on_dial_refusal(hello_as(Role::refused), {});
  }
  EXPECT_EQ(roster.missing(), std::nullopt);
}

TEST(Roster, TheHigherNidWinsARace) {
  const Hello offer = hello_as(Role::control);
  EXPECT_EQ(Roster(high, low, 1).judge(offer, true), Verdict::lost_race);
  EXPECT_EQ(Roster(high, low, 1).judge(offer, false), Verdict::accept);
  EXPECT_EQ(Roster(low, high, 1).judge(offer, true), Verdict::accept);
}

TEST(Roster, TakesOneControlAndAsManyBulkAsAStockPeerCanOpen) {
  Roster roster(high, low, 1);
  roster.add(hello_as(Role::control));
  EXPECT_EQ(roster.judge(hello_as(Role::control), false), Verdict::duplicate);
  unsigned taken = 0;
  for (; roster.judge(hello_as(Role::bulk_in), false) == Verdict::accept; ++taken)
    roster.add(hello_as(Role::bulk_in));
  EXPECT_EQ(taken, Roster::max_per_role);
  EXPECT_EQ(roster.count(Role::bulk_out), taken);
}

TEST(Roster, AnotherIncarnationOrVersionOutdatesTheConnections) {
  Roster roster(high, low, 1);
  EXPECT_FALSE(roster.is_outdated_by(hello_as(Role::control, 8)));
  roster.add(hello_as(Role::control));
  EXPECT_FALSE(roster.is_outdated_by(hello_as(Role::bulk_in)));
  EXPECT_TRUE(roster.is_outdated_by(hello_as(Role::control, 8)));
  EXPECT_TRUE(roster.is_outdated_by(hello_as(Role::control, 7, 2)));
}

TEST(Roster, BacksOffUpToALimitAndAdoptsTheVersionOfARefusal) {
  using namespace std::chrono_literals;
  Roster roster(low, high, 1);
  roster.on_dial_refusal(hello_as(Role::refused, 7, 2), {});
  EXPECT_EQ(roster.version(), 2);
  EXPECT_EQ(roster.next_dial(), Time(4ms));
  roster.on_dial_failure({});
  EXPECT_EQ(roster.next_dial(), Time(8ms));
  for (int failure = 0; failure < 100; ++failure) roster.on_dial_failure({});
  EXPECT_EQ(roster.next_dial(), Time(500ms));
}

TEST(Subnets, AnAliasIsNoSecondDevice) {
  const std::vector<Subnet> host{{"eth0", nid("10.0.0.1"), 23},
                                 {"eth0:1", nid("10.0.0.2"), 23},
                                 {"eth1", nid("10.0.1.1"), 23},
                                 {"eth2", nid("10.0.2.1"), 23},
                                 {"eth3", nid("a00::1"), 23}};
  EXPECT_EQ(devices_in(host[1], host), (std::vector<std::string>{"eth0", "eth1"}));
  EXPECT_EQ(devices_in(host[3], host), std::vector<std::string>{"eth2"});
}

}  // namespace
}  // namespace railyard::sock
