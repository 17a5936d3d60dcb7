// A simulated node: the production engines and drivers, on partitions that the world turns.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string_view>
#include <vector>

#include "lnet/discovery/discovery.hpp"
#include "lnet/engine.hpp"
#include "sim/world.hpp"

namespace railyard::sim {

class Host;

enum class Driver { ethdev, stream };

struct InterfacePlan {
  Nid nid;
  unsigned segment = 0;
  Cable cable{};
  Driver driver = Driver::ethdev;
  bool is_in_service = true;
};

struct HostPlan {
  std::vector<InterfacePlan> interfaces;
  std::vector<std::vector<Nid>> peers{};
  unsigned partitions = 1;
  Duration timeout = 30s;
  std::optional<unsigned> peer_credits{};
  std::optional<bool> discovery{};  ///< If unset, the host does not serve portal 0 at all.

  /// Those in service.
  std::vector<Nid> nids() const;
};

/// Host `number` with one interface on each of `rails` segments: 10.R.0.N@tcpR.
HostPlan plan_host(unsigned number, unsigned rails, const Cable& cable = {});

/// A simulated driver's part that all the partitions of a host share.
class Adapter {
 public:
  virtual ~Adapter() = default;
  virtual std::unique_ptr<lnet::Interface> attach(lnet::Engine& engine) = 0;
};

std::unique_ptr<Adapter> make_ethernet_adapter(Host& host, Jack& jack);
std::unique_ptr<Adapter> make_stream_adapter(Host& host, Jack& jack);

/// An endpoint that keeps its events for the test, or hands them to `on_event`.
class User final : private cpt::Poller {
 public:
  User(Host& host, unsigned partition);

  /// Wakes the partition, so that it acts on what the caller does next.
  lnet::Client& endpoint();

  std::vector<Event> events;
  std::function<void(const Event&)> on_event;
  bool is_polling = true;

 private:
  bool poll() override;

  Host& host_;
  unsigned partition_;
  lnet::Client client_;
};

class Host {
 public:
  /// It starts at once. Keep it until the world has run for the last time.
  Host(World& its_world, HostPlan its_plan);
  ~Host();

  /// A crash and a new start: users and all state are gone.
  void stop();
  void start();

  /// The host is off its cores for a while.
  void pause(Duration time) { paused_until_ = world.now() + time; }

  User& add_user(unsigned partition = 0);
  void set_lazy(unsigned portal);

  /// These also wake the partition, and bring its clock up to date.
  lnet::Engine& engine(unsigned partition = 0);
  lnet::Discovery& discovery();
  void wake(unsigned partition);

  /// Adds or deletes a NID. Its cable follows, and so does the address if another host had it.
  void set_in_service(unsigned interface, bool is_in_service);

  const Nid& nid(unsigned interface = 0) const { return plan.interfaces[interface].nid; }
  Jack& jack(unsigned interface = 0) { return *jacks_[interface]; }
  Cable& cable(unsigned interface = 0) { return jack(interface).cable; }

  std::uint64_t count(std::string_view counter) const;

  /// Bytes that `peer` has confirmed on the rails of one interface.
  std::uint64_t bytes_sent(const Host& peer, unsigned interface) const;

  /// No message is left anywhere, and every rail has all its credit.
  bool is_quiet() const;

  World& world;
  HostPlan plan;

 private:
  struct Life;

  void turn_at(unsigned partition, Time time);
  void turn(unsigned partition);

  std::vector<Jack*> jacks_;
  std::vector<Time> next_turn_;
  Time paused_until_{};
  bool is_turning_ = false;
  std::unique_ptr<Life> life_;
};

/// Two hosts that list each other as peers.
struct Pair {
  Pair(std::uint64_t seed, const HostPlan& first, const HostPlan& second)
      : world(seed), a(world, knowing(first, second)), b(world, knowing(second, first)) {}

  explicit Pair(unsigned rails = 1, const Cable& cable = {})
      : Pair(1, plan_host(1, rails, cable), plan_host(2, rails, cable)) {}

  static HostPlan knowing(HostPlan plan, const HostPlan& peer) {
    plan.peers.push_back(peer.nids());
    return plan;
  }

  World world;
  Host a;
  Host b;
};

}  // namespace railyard::sim
