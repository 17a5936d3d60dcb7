#include "node/data_plane.hpp"

namespace railyard::node {

DataPlane::DataPlane(const Config& config, const cpt::Topology& topology,
                     const std::vector<unsigned>& cores)
    : partitions_(cpt::Partition::make_group(static_cast<unsigned>(cores.size()))) {
  Secret secret = Secret::random();
  shared_.timeout = config.timeout;
  shared_.incarnation = secret.next();
  shared_.engines.resize(cores.size());
  for (const PeerConfig& peer : config.peers) shared_.directory.add(peer.nids);

  for (const auto& partition : partitions_)
    cores_.push_back(std::make_unique<Core>(*partition, config.spin));
  for (unsigned index = 0; index < size(); ++index) {
    Core& core = *cores_[index];
    core.loop.start([&topology, cpu = cores[index]] { topology.bind_thread({&cpu, 1}); });
    // Made on its own thread, so that its memory is on that thread's NUMA node.
    core.loop.call([&] {
      core.engine = std::make_unique<lnet::Engine>(*partitions_[index], shared_, secret.derive());
    });
  }

  std::vector<Nid> nids;
  for (const NetConfig& net : config.nets) {
    for (const InterfaceConfig& interface : net.interfaces) nids.push_back(interface.nid);
  }
  cores_[0]->loop.call([&] {
    discovery_ = std::make_unique<lnet::Discovery>(*cores_[0]->engine, nids, config.discovery);
  });
}

// Partitions refer to each other, so all stop before any is taken apart.
DataPlane::~DataPlane() {
  for (const auto& core : cores_) core->loop.stop();
}

void DataPlane::spawn(std::unique_ptr<Task> task, unsigned index) {
  Core& core = *cores_[index];
  core.loop.call([&] { core.tasks.create(*core.engine, std::move(task), core.tasks).poll(); });
}

}  // namespace railyard::node
