// A running LNet node: poll loops on their cores, and the interfaces that they drive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "railyard/config.hpp"
#include "railyard/endpoint.hpp"

namespace railyard {

enum class RailState : std::uint8_t {
  down,     ///< Not connected.
  suspect,  ///< Silent for milliseconds. It is probed, and given no work.
  up,
};

std::string_view to_string(RailState state);

/// One pair of a local and a peer's interface, summed over the partitions.
struct RailReport {
  Nid local;
  Nid remote;
  RailState state = RailState::down;  ///< The best that any partition sees.
  std::uint64_t bytes_sent = 0;       ///< Confirmed by the peer, with LNet headers.
  std::uint64_t bytes_received = 0;
};

/// The answer to a ping, or the outcome of a discovery.
struct PeerReport {
  Nid primary;
  bool is_multi_rail = false;
  std::vector<Nid> nids;
};

/// Memory from Node::allocate. Release it before the node.
class Buffer {
 public:
  using Release = void (*)(void*);

  Buffer(std::span<std::byte> bytes, Release release)
      : data_(bytes.data(), release), size_(bytes.size()) {}

  std::byte* begin() const { return data_.get(); }
  std::byte* end() const { return data_.get() + size_; }
  std::size_t size() const { return size_; }

 private:
  std::unique_ptr<std::byte, Release> data_;
  std::size_t size_;
};

/// Any thread may call these, except a poll loop: most of them wait for one.
class Node {
 public:
  /// Returns once the node is serving. Peers need not be up. Destroying the node stops it.
  static Result<std::unique_ptr<Node>> start(const Config& config);

  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node() = default;

  /// The first is the primary.
  virtual std::vector<Nid> nids() const = 0;

  /// The number of poll loops. A `partition` argument is taken modulo this.
  virtual unsigned partitions() const = 0;

  /// An endpoint for the calling thread, served by one poll loop.
  virtual std::unique_ptr<ThreadEndpoint> open(unsigned partition = 0) = 0;

  /// Runs `task` inside a poll loop until it is done or the node stops. It returns after the task's
  /// first turn.
  virtual void spawn(std::unique_ptr<Task> task, unsigned partition = 0) = 0;

  /// On a lazy portal, a put that matches nothing waits for a buffer, until the node's time-out.
  virtual Result<> set_lazy(unsigned portal, bool lazy) = 0;

  /// Zeroed memory near a partition, which NICs can send from without a copy. Any other memory
  /// works too.
  virtual Buffer allocate(std::size_t size, unsigned partition = 0) = 0;

  /// The rails to the peer that owns `peer`. Empty before the first contact.
  virtual std::vector<RailReport> rails(const Nid& peer) = 0;

  /// Asks `nid` what it says about itself. It returns early, with an error, if `stop` is requested.
  virtual Result<PeerReport> ping(const Nid& nid, Duration timeout, std::stop_token stop) = 0;

  /// Learns the owner of `nid` afresh, and returns what this node now takes it to be. Traffic does
  /// this by itself.
  virtual Result<PeerReport> discover(const Nid& nid, Duration timeout, std::stop_token stop) = 0;

  /// Changes `Config::discovery` while traffic runs.
  virtual void set_discovery(bool is_enabled) = 0;

  /// Traffic, and drops by reason, since the start.
  virtual std::map<std::string, std::uint64_t> counters() = 0;

  /// For drills: makes a local interface discard every frame, as a cut cable would. The rest of
  /// the node is not told.
  virtual Result<> silence(const Nid& local, bool silent) = 0;
};

}  // namespace railyard
