// Assembles a node from its config, and serves the public Node interface.
#include "railyard/node.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <new>

#include "base/error.hpp"
#include "config/validate.hpp"
#include "control/server.hpp"
#include "node/data_plane.hpp"
#include "node/device.hpp"
#include "node/thread_endpoint.hpp"
#include "pmd/ethdev/dpdk/port.hpp"
#include "selftest/bench.hpp"
#include "selftest/lst/service.hpp"

namespace railyard::node {
namespace {

void add_to(std::vector<RailReport>& sums, const RailReport& rail) {
  const auto sum = std::ranges::find_if(sums, [&](const RailReport& each) {
    return each.local == rail.local && each.remote == rail.remote;
  });
  if (sum == sums.end()) return sums.push_back(rail);
  sum->state = std::max(sum->state, rail.state);
  sum->bytes_sent += rail.bytes_sent;
  sum->bytes_received += rail.bytes_received;
}

/// Where a poll loop leaves a report for a thread, which may have stopped waiting.
class AwaitedReport {
 public:
  void set(Result<PeerReport> report) {
    const std::lock_guard guard(mutex_);
    report_ = std::move(report);
    is_set_.notify_one();
  }

  Result<PeerReport> wait(const std::stop_token& stop) {
    std::unique_lock guard(mutex_);
    if (!is_set_.wait(guard, stop, [this] { return report_.has_value(); }))
      return failure("interrupted");
    return *report_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any is_set_;
  std::optional<Result<PeerReport>> report_;
};

class RunningNode final : public Node {
 public:
  Result<> start(const Config& config) {
    auto placement = cpt::Placement::choose(topology_, config.cores, nearest_numa_node(config));
    if (!placement) return config::blame(config, "cpt.cores", placement.error());
    // Before any port, so that starting a running node again does not disturb it.
    auto listener = control::Listener::open(config.control);
    if (!listener) return failure(listener);
    placement_ = std::move(*placement);
    control_plane_.emplace(topology_, placement_.control_cores);

    auto devices = Device::open_all(config, partitions(), *control_plane_);
    if (!devices) return failure(devices);
    devices_ = std::move(*devices);
    for (const NetConfig& net : config.nets) {
      for (const InterfaceConfig& interface : net.interfaces) nids_.push_back(interface.nid);
    }
    data_plane_.emplace(config, topology_, placement_.data_cores);
    if (config.selftest) {
      selftest::serve_bench(*this);
      if (Result<> served = selftest::lst::serve(*this); !served) return served;
    }
    data_plane_->for_each_engine([this](lnet::Engine& engine) {
      for (const auto& device : devices_) engine.peers.add_interface(device->attach(engine));
    });

    auto server = control::Server::start(*this, std::move(*listener), *control_plane_);
    if (!server) return failure(server);
    server_ = std::move(*server);
    return {};
  }

  std::vector<Nid> nids() const override { return nids_; }
  unsigned partitions() const override {
    return static_cast<unsigned>(placement_.data_cores.size());
  }

  std::unique_ptr<ThreadEndpoint> open(unsigned partition) override {
    auto [endpoint, relay] = make_thread_endpoint(data_plane_->partition(partition % partitions()));
    spawn(std::move(relay), partition);
    return std::move(endpoint);
  }

  void spawn(std::unique_ptr<Task> task, unsigned partition) override {
    data_plane_->spawn(std::move(task), partition % partitions());
  }

  Result<> set_lazy(unsigned portal, bool lazy) override {
    if (portal == 0 || portal >= portal_count) {
      return failure("portal {} is not from 1 to {}", portal, portal_count - 1);
    }
    data_plane_->for_each_engine(
        [&](lnet::Engine& engine) { engine.matcher.set_lazy(portal, lazy); });
    return {};
  }

  Buffer allocate(std::size_t size, unsigned partition) override {
    const unsigned numa_node =
        topology_.numa_node_of(placement_.data_cores[partition % partitions()]);
    if (auto buffer = ethdev::allocate_for_dma(size, numa_node)) return std::move(*buffer);
    // Pages of a large block are placed by the thread that first writes to them.
    auto* bytes = static_cast<std::byte*>(std::calloc(std::max<std::size_t>(size, 1), 1));
    if (bytes == nullptr) throw std::bad_alloc();
    return {{bytes, size}, std::free};
  }

  std::vector<RailReport> rails(const Nid& peer) override {
    std::vector<RailReport> sums;
    data_plane_->for_each_engine([&](lnet::Engine& engine) {
      const lnet::Peer* found = engine.peers.find(peer);
      if (found == nullptr) return;
      for (const auto& lane : found->lanes) {
        for (const bonding::Rail* rail : lane->rails()) add_to(sums, rail->report());
      }
    });
    return sums;
  }

  Result<PeerReport> ping(const Nid& nid, Duration timeout, std::stop_token stop) override {
    return ask(&lnet::Discovery::ping, nid, timeout, stop);
  }

  Result<PeerReport> discover(const Nid& nid, Duration timeout, std::stop_token stop) override {
    return ask(&lnet::Discovery::discover, nid, timeout, stop);
  }

  void set_discovery(bool is_enabled) override {
    data_plane_->with_discovery([&](lnet::Discovery& each) { each.set_enabled(is_enabled); });
  }

  std::map<std::string, std::uint64_t> counters() override {
    std::map<std::string, std::uint64_t> sums;
    data_plane_->for_each_engine([&](lnet::Engine& engine) {
      for (const cpt::Counter& counter : engine.partition.counters()) {
        sums[std::string(counter.name())] += counter.value();
      }
    });
    return sums;
  }

  Result<> silence(const Nid& local, bool silent) override {
    if (std::ranges::count(nids_, local) == 0)
      return failure("{} is not a NID of this node", local);
    data_plane_->for_each_engine([&](lnet::Engine& engine) {
      for (const auto& interface : engine.peers.interfaces()) {
        if (interface->nid() == local) interface->set_silent(silent);
      }
    });
    return {};
  }

 private:
  Result<PeerReport> ask(decltype(&lnet::Discovery::ping) how, const Nid& nid, Duration timeout,
                         const std::stop_token& stop) {
    if (nid.is_any()) return failure("{} is not a NID", nid);
    if (timeout <= Duration::zero() || timeout > max_timeout)
      return failure("the timeout must be above 0 and at most an hour");
    const auto awaited = std::make_shared<AwaitedReport>();
    data_plane_->with_discovery([&](lnet::Discovery& discovery) {
      (discovery.*how)(nid, timeout, [awaited](auto report) { awaited->set(std::move(report)); });
    });
    return awaited->wait(stop);
  }

  // Each needs the ones before it, and is taken apart before them.
  cpt::Topology topology_;
  cpt::Placement placement_;
  std::vector<Nid> nids_;
  std::optional<cpt::ControlPlane> control_plane_;
  std::vector<std::unique_ptr<Device>> devices_;
  std::optional<DataPlane> data_plane_;
  std::unique_ptr<control::Server> server_;
};

}  // namespace
}  // namespace railyard::node

namespace railyard {

Result<std::unique_ptr<Node>> Node::start(const Config& config) {
  if (const Result<> valid = config::validate(config); !valid) return failure(valid);
  auto node = std::make_unique<node::RunningNode>();
  if (const Result<> started = node->start(config); !started) return failure(started);
  return node;
}

}  // namespace railyard
