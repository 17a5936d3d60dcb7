// memif: shared memory between two nodes. We own the socket that the user names, and the driver
// gets a private one; memif_relay.hpp says why.
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <rte_ethdev.h>
#include <sys/eventfd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "base/log.hpp"
#include "pmd/ethdev/dpdk/device.hpp"
#include "pmd/ethdev/dpdk/memif_relay.hpp"
#include "pmd/ethdev/dpdk/unix_socket.hpp"

namespace railyard::ethdev {
namespace {

constexpr unsigned default_ring_bits = 7;
constexpr int retry_ms = 100;

// A socket file that only this process can reach, and that cannot be left behind: once it is
// bound, its name goes, and a descriptor stands for it.
class PrivateSocket {
 public:
  /// `bind` makes a socket at the path that it is given.
  Result<> create(auto&& bind) {
    std::error_code none;
    std::string directory = std::filesystem::temp_directory_path(none) / "railyard-XXXXXX";
    if (mkdtemp(directory.data()) == nullptr) {
      return failure("cannot make {} ({}); set TMPDIR", directory, errno_text());
    }
    const std::string path = directory + "/memif";
    Result<> bound = bind(path);
    file_ = Descriptor(::open(path.c_str(), O_PATH | O_CLOEXEC));
    std::filesystem::remove_all(directory, none);
    return bound;
  }

  std::string path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

 private:
  Descriptor file_;
};

class MemifDevice final : public Device {
 public:
  ~MemifDevice() override {
    eventfd_write(stop_.get(), 1);
    if (thread_.joinable()) thread_.join();
    std::error_code none;
    if (!socket_file_.empty()) std::filesystem::remove(socket_file_, none);
  }

 private:
  Result<> attach(DeviceSpec spec) override {
    return read_socket(spec).and_then([&] { return size_rings(spec); }).and_then([&] {
      spec.set_default("mac", fmt::format("{:02x}", fmt::join(mac_from_nid(), ":")));
      spec.set("socket-abstract", "no");
      return is_server_ ? attach_server(spec) : attach_client(spec);
    });
  }

  Result<> read_socket(const DeviceSpec& spec) {
    is_server_ = spec.find("role") == "server";
    const auto name = spec.find("socket");
    address_ = {*name, spec.find("socket-abstract") == "yes"};
    if (name->size() > UnixAddress::longest_name) {
      return failure("the socket's name is too long; keep it to {} bytes",
                     UnixAddress::longest_name);
    }
    // A client must still find it after the program has changed directory.
    const std::string absolute = std::filesystem::absolute(*name);
    if (!address_.is_abstract && absolute.size() <= UnixAddress::longest_name) {
      address_.name = absolute;
    }
    return {};
  }

  Result<> size_rings(DeviceSpec& spec) {
    const auto buffer = spec.number("bsize", memory_frame, ethernet_header_size + base_mtu, 65000);
    if (!buffer) return failure(buffer);
    const auto ring_bits = spec.number("rsize", default_ring_bits, 4, 12);
    if (!ring_bits) return failure(ring_bits);
    profile_ = {.queues = memory_queues,
                .depth = 1U << *ring_bits,
                .max_frame = *buffer,  // the driver corrupts its ring if a frame spans buffers
                .buffer_size = *buffer,
                .borrowing = Borrowing::by_copy,
                .is_memory = true};
    return {};
  }

  Result<> attach_server(DeviceSpec& spec) {
    auto listener = listen_on(address_);
    if (!listener) return failure(listener);
    listener_ = std::move(*listener);
    if (!address_.is_abstract) socket_file_ = std::filesystem::absolute(address_.name);
    return private_.create([&](const std::string& path) {
      spec.set("socket", path);
      return probe(spec);
    });
  }

  Result<> attach_client(DeviceSpec& spec) {
    const auto bind = [&](const std::string& path) {
      return listen_on({path}).map([&](Descriptor made) { listener_ = std::move(made); });
    };
    return private_.create(bind).and_then([&] {
      spec.set("socket", private_.path());
      return probe(spec);
    });
  }

  Result<> start() override {
    if (is_server_) {
      if (auto started = check(rte_eth_dev_start(id()), "start it"); !started) return started;
    }
    thread_ = std::thread([this] { keep_connected(); });
    return {};
  }

  void keep_connected() {
    pthread_setname_np(pthread_self(), "railyard-memif");
    std::string last_complaint;
    do {
      const Result<> outcome = is_server_ ? serve_one_client() : visit_server();
      const std::string complaint = outcome ? "" : outcome.error().message;
      if (!outcome && complaint != last_complaint) {
        log::warn("memif socket {}: {}", address_.name, complaint);
      }
      last_complaint = complaint;
    } while (pause());
  }

  // False if the port is closing.
  bool pause() {
    pollfd stop{stop_.get(), POLLIN, 0};
    return poll(&stop, 1, retry_ms) <= 0;
  }

  Result<> serve_one_client() {
    std::array<pollfd, 2> watched{{{stop_.get(), POLLIN}, {listener_.get(), POLLIN}}};
    poll(watched.data(), watched.size(), -1);
    const Descriptor peer = accept_from(listener_);
    return peer ? relay(peer, connect_to({private_.path()})) : Result<>();
  }

  // A client's driver connects when it starts, and only then.
  Result<> visit_server() {
    const Descriptor peer = connect_to(address_);
    if (!peer && errno == EACCES) return failure("permission denied; run both ends as one user");
    if (!peer) return {};
    Result<> outcome = check(rte_eth_dev_start(id()), "start it").and_then([&] {
      return relay(peer, accept_from(listener_));
    });
    rte_eth_dev_stop(id());
    return outcome;
  }

  Result<> relay(const Descriptor& peer, const Descriptor& driver) {
    if (!driver) return failure("cannot reach DPDK's driver ({})", errno_text());
    return MemifRelay{peer, driver, stop_, gate(), profile_.max_frame}.run();
  }

  std::string_view advice() const override {
    return "check its arguments, and that /proc is mounted";
  }

  bool is_server_ = false;
  UnixAddress address_;
  std::filesystem::path socket_file_;  // ours to remove
  PrivateSocket private_;
  Descriptor listener_;  // for the peer on a server, for the driver on a client
  Descriptor stop_{eventfd(0, EFD_CLOEXEC)};
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Device> make_memif_device() {
  return std::make_unique<MemifDevice>();
}

}  // namespace railyard::ethdev
