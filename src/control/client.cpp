#include "control/client.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.hpp"
#include "control/connection.hpp"
#include "control/default_path.hpp"

namespace railyard::control {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_answer_size = 1 << 30;
constexpr std::chrono::seconds patience{30};
constexpr std::chrono::duration<double> max_work = std::chrono::years(10);

std::string why_unreachable(const fs::path& path, int number) {
  std::error_code ignored;
  switch (number) {
    case ENOENT:
      return "is missing: start a node with `railyard run`, or name its socket with --socket";
    case ECONNREFUSED:
      return fs::is_socket(path, ignored) ? "is stale: the node that made it is no longer running"
                                          : "is not a socket";
    case EACCES:
      return "is forbidden: only the user who runs the node may use it";
    default:
      return "cannot be reached: " + errno_text(number);
  }
}

Result<Connection> connect_to(const fs::path& path) {
  const Result<sockaddr_un> address = socket_address(path);
  if (!address) return failure(address);
  auto connection = Connection::open(*address);
  if (connection) return std::move(*connection);
  return failure("control socket {} {}", path.native(), why_unreachable(path, connection.error()));
}

}  // namespace

Result<Json> Client::call(std::string_view command, const Json& arguments,
                          std::chrono::duration<double> work) const {
  if (socket_.empty()) {
    if (const auto safe = check_default_folder(); !safe) return failure(safe);
  }
  const fs::path path = socket_.empty() ? default_socket_path() : socket_;
  Result<Connection> connection = connect_to(path);
  if (!connection) return failure(connection);

  // The node judges the arguments that `work` comes from, so here it may be any number at all.
  work = work > work.zero() ? std::min(work, max_work) : work.zero();
  const Deadline deadline = deadline_in(std::chrono::ceil<std::chrono::seconds>(work) + patience);

  // A node that refuses a request may not read it, so only the answer tells what happened.
  std::ignore = connection->send({{"command", command}, {"arguments", arguments}}, deadline);
  const Result<std::string> line = connection->receive(max_answer_size, deadline);
  if (!line) {
    return failure("no answer from the node at {}: {}", path.native(), line.error().message);
  }

  Json answer = Json::parse(*line, nullptr, /*allow_exceptions=*/false);
  if (answer.contains("result")) return std::move(answer.at("result"));
  if (answer.contains("error") && answer.at("error").is_string()) {
    return failure("{}", answer.at("error").get<std::string>());
  }
  return failure("{} is not the socket of a Railyard node", path.native());
}

}  // namespace railyard::control
