// The control socket's file: taken over if it is stale, private from the start, removed at the end.
#pragma once

#include <filesystem>
#include <optional>

#include "control/connection.hpp"

namespace railyard::control {

class Listener {
 public:
  /// Listens at `configured` or, if that is empty, at the first default name that is free.
  static Result<Listener> open(const std::filesystem::path& configured);

  Listener(Listener&&) = default;
  ~Listener();

  /// Never waits.
  std::optional<Connection> accept();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return socket_.get(); }

 private:
  Listener(Descriptor socket, const std::filesystem::path& path);

  static Result<Listener> open_default();

  /// Nothing, if a running node has the path.
  static Result<std::optional<Listener>> claim(const std::filesystem::path& path);

  Descriptor socket_;
  std::filesystem::path path_;
};

}  // namespace railyard::control
