#include "control/server.hpp"

#include <nlohmann/json.hpp>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <atomic>
#include <future>
#include <vector>

#include "base/error.hpp"
#include "control/commands.hpp"

namespace railyard::control {
namespace {

using namespace std::chrono_literals;

// Copying a JSON value takes stack in proportion to its depth.
constexpr int max_request_depth = 32;

Result<Json> parse_request(const std::string& line) {
  bool too_deep = false;
  const auto keep = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    too_deep = too_deep || depth > max_request_depth;
    return !too_deep;
  };
  Json message = Json::parse(line, keep, /*allow_exceptions=*/false);
  if (too_deep) return failure("nested deeper than {} levels", max_request_depth);
  if (!message.is_object()) return failure("not a JSON object");

  message.emplace("arguments", Json::object());
  if (!message["command"].is_string() || !message["arguments"].is_object()) {
    return failure("'command' must be a string, and 'arguments' an object");
  }
  return message;
}

// A client that has gone has no use for the answer, so a failure to send needs no handling.
void reply(Connection& connection, Result<Json> answer) {
  const Json message =
      answer ? Json{{"result", std::move(*answer)}} : Json{{"error", answer.error().message}};
  std::ignore = connection.send(message, deadline_in(transfer_time));
}

Result<Json> run_in(cpt::ControlPlane& control_plane, const Command& command,
                    const Request& request) {
  const auto result = std::make_shared<std::promise<Result<Json>>>();
  auto awaited = result->get_future();
  control_plane.submit([&, result] { result->set_value(command.run(request)); });
  return awaited.get();
}

}  // namespace

// One client, with a thread that does the waiting on its behalf.
struct Server::Session {
  explicit Session(Connection accepted) : connection(std::move(accepted)) {}

  void stop() {
    thread.request_stop();
    connection.shut_down();
  }

  bool is_stopping() const { return thread.get_stop_token().stop_requested(); }

  Connection connection;
  std::atomic<bool> finished = false;
  std::jthread thread;
};

Result<std::unique_ptr<Server>> Server::start(Node& node, Listener listener,
                                              cpt::ControlPlane& control_plane) {
  Descriptor stop_event(eventfd(0, EFD_CLOEXEC));
  if (!stop_event) return failure("cannot serve the control socket: {}", errno_text());
  return std::unique_ptr<Server>(
      new Server(node, control_plane, std::move(listener), std::move(stop_event)));
}

Server::Server(Node& node, cpt::ControlPlane& control_plane, Listener listener,
               Descriptor stop_event)
    : node_(node),
      control_plane_(control_plane),
      listener_(std::move(listener)),
      stop_event_(std::move(stop_event)) {
  control_plane.run_apart([this] { watcher_ = std::thread(&Server::watch, this); });
}

Server::~Server() {
  eventfd_write(stop_event_.get(), 1);
  watcher_.join();
  // All are told before any is waited for, so that they end side by side.
  for (Session& session : sessions_) session.stop();
}

// Admits clients, and stops the command of any that hangs up.
void Server::watch() {
  pthread_setname_np(pthread_self(), "ry-control");  // The sessions inherit it.
  for (;;) {
    std::vector<pollfd> watched{{stop_event_.get(), POLLIN, 0},
                                {listener_.descriptor(), POLLIN, 0}};
    for (const Session& session : sessions_) {
      watched.push_back({session.is_stopping() ? -1 : session.connection.descriptor(), 0, 0});
    }
    poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0) return;

    auto hangup = watched.begin() + 2;
    for (Session& session : sessions_) {
      if ((hangup++)->revents != 0) session.stop();
    }
    sessions_.remove_if([](const Session& session) { return session.finished.load(); });
    if (watched[1].revents != 0) admit();
  }
}

void Server::admit() {
  std::optional<Connection> connection = listener_.accept();
  if (!connection) {
    std::this_thread::sleep_for(10ms);  // Out of descriptors, so poll would return at once.
    return;
  }
  if (sessions_.size() == max_clients) {
    reply(*connection, failure("the node is busy with {} other requests", max_clients));
    return;
  }

  Session& session = sessions_.emplace_back(std::move(*connection));
  try {
    session.thread = std::jthread([this, &session](const std::stop_token& stop) {
      reply(session.connection, answer(session.connection, stop));
      session.finished = true;
      session.connection.shut_down();  // Wakes the watcher, too.
    });
  } catch (const std::system_error& error) {
    reply(session.connection, failure("the node cannot start a thread: {}", error.what()));
    sessions_.pop_back();
  }
}

Result<Json> Server::answer(Connection& connection, const std::stop_token& stop) {
  const Result<Json> message =
      connection.receive(max_request_size, deadline_in(transfer_time)).and_then(parse_request);
  if (!message) return failure("bad request: {}", message.error().message);

  const std::string name = message->at("command");
  const Command* command = find_command(name);
  if (command == nullptr) return failure("unknown command '{}'", name);
  const Request request{node_, message->at("arguments"), stop};
  return command->is_long ? command->run(request) : run_in(control_plane_, *command, request);
}

}  // namespace railyard::control
