// A node's control socket, and the threads that answer it.
#pragma once

#include <chrono>
#include <filesystem>
#include <list>
#include <memory>
#include <thread>

#include "control/listener.hpp"
#include "cpt/control_plane.hpp"
#include "railyard/node.hpp"

namespace railyard::control {

inline constexpr std::size_t max_request_size = 64 << 10;
inline constexpr std::size_t max_clients = 64;

/// The time that a client has to send its request, and again to take the answer.
inline constexpr std::chrono::seconds transfer_time{5};

class Server {
 public:
  /// The node and the control plane must keep running until the server has been destroyed.
  static Result<std::unique_ptr<Server>> start(Node& node, Listener listener,
                                               cpt::ControlPlane& control_plane);

  /// Stops the commands under way, and removes the socket.
  ~Server();

  const std::filesystem::path& path() const { return listener_.path(); }

 private:
  struct Session;

  Server(Node& node, cpt::ControlPlane& control_plane, Listener listener, Descriptor stop_event);

  void watch();
  void admit();
  Result<Json> answer(Connection& connection, const std::stop_token& stop);

  Node& node_;
  cpt::ControlPlane& control_plane_;
  Listener listener_;
  Descriptor stop_event_;
  std::list<Session> sessions_;  ///< Belongs to `watcher_`.
  std::thread watcher_;
};

}  // namespace railyard::control
