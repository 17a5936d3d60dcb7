// An open ethdev port with its queues and pools. Each kind of device has a subclass, which knows
// its arguments and its quirks.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "pmd/ethdev/dpdk/device_spec.hpp"
#include "pmd/ethdev/dpdk/gate.hpp"
#include "pmd/ethdev/dpdk/mbuf_pool.hpp"
#include "pmd/ethdev/wire.hpp"

struct rte_device;
struct rte_eth_conf;

namespace railyard::ethdev {

/// How many frames wait for a full queue, and how many for a queue of another partition.
inline constexpr unsigned backlog_frames = 32;
inline constexpr unsigned tx_handoff_frames = 64;

/// Ports that join two ends in memory have this many queues, whatever each end's partitions.
inline constexpr unsigned memory_queues = 4;

/// Their frames take 16 KiB of payload. The odd number of cache lines keeps the first lines of
/// successive buffers out of one cache set.
inline constexpr unsigned memory_frame = 16384 + 5 * 64;

enum class Borrowing : std::uint8_t {
  never,
  by_copy,  ///< From any address, and done with it when the burst returns.
  by_dma,   ///< From DPDK's memory, until the driver frees the mbuf.
};

struct Profile {
  unsigned queues = 1;
  unsigned depth = 0;           ///< Frames that wait in one receive queue.
  std::size_t max_frame = 0;    ///< The largest that we send.
  std::size_t buffer_size = 0;  ///< The largest that the driver may write.
  Borrowing borrowing = Borrowing::never;
  bool is_memory = false;
  bool holds_mbufs = false;  ///< Its queues are rings of our mbufs, not of its own buffers.
  bool fills_ip_checksum = false;
};

struct alignas(cpt::cache_line) Queue {
  MbufPool rx_pool;
  MbufPool tx_pool;

  /// af_packet: a burst could block unless fewer than `socket_limit` bytes wait on `socket`.
  int socket = -1;
  int socket_limit = 0;

  /// Borrowed segments that a DMA driver has freed. It may do so after the wire is gone.
  std::atomic<std::uint64_t> segments_returned = 0;
};

class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  virtual ~Device();

  /// Once, with EAL running. Threads that the device starts inherit the cores of the caller.
  Result<> open(const InterfaceConfig& config, unsigned partitions);

  /// After open() has failed: whether another device of this kind might soon succeed.
  virtual bool may_open_later() const { return false; }

  std::uint16_t id() const { return *id_; }
  const Profile& profile() const { return profile_; }
  const Mac& mac() const { return mac_; }
  Queue& queue(unsigned index) { return queues_[index]; }
  rte_mempool* borrowing_pool() const { return borrowing_pool_.get(); }
  Gate& gate() { return *gate_; }

  /// How many frames the port has dropped for want of room. Slow.
  virtual std::uint64_t count_missed();

  /// Makes the driver give back every mbuf that it was sending. Slow.
  Result<> restart();

 protected:
  /// Makes the port exist, by probe() or adopt(), and fills in `profile_`.
  virtual Result<> attach(DeviceSpec spec) = 0;

  virtual Result<> configure();
  virtual Result<> make_pools();
  virtual Result<> set_up_queues();
  virtual Result<> start();

  /// What an administrator should check when DPDK refuses the device.
  virtual std::string_view advice() const = 0;

  Result<> probe(const DeviceSpec& spec);
  void adopt(std::uint16_t id);
  void remove_port();
  Result<> configure_with(const rte_eth_conf& settings);

  /// Turns the return value of a DPDK call into a result.
  Result<> check(int status, std::string_view action) const;

  /// For ports with no address of their own. It stays the same when the node restarts.
  Mac mac_from_nid() const;

  InterfaceConfig config_;
  unsigned partitions_ = 1;
  Profile profile_;
  std::vector<Queue> queues_;

 private:
  std::optional<std::uint16_t> id_;
  rte_device* handle_ = nullptr;
  Mac mac_{};
  MbufPool borrowing_pool_;
  std::optional<Gate> gate_;
};

std::unique_ptr<Device> make_memif_device();
std::unique_ptr<Device> make_ring_device();
std::unique_ptr<Device> make_af_packet_device();
std::unique_ptr<Device> make_af_xdp_device();
std::unique_ptr<Device> make_nic_device();

}  // namespace railyard::ethdev
