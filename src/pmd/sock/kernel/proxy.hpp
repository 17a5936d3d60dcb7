// A rail whose connections belong to another partition. Transfers go there in letters, by pointer,
// and their outcomes come back.
#pragma once

#include "pmd/sock/kernel/socket_rail.hpp"

namespace railyard::sock {

class Link;

class Proxy final : public SocketRail {
 public:
  Proxy(Station& station, const Nid& remote);

  void connect() override;
  void send(const bonding::Piece& piece) override;
  void recall(bonding::Transfer& transfer) override;
  void disconnect() override;

 private:
  /// Calls `action` on the owner's partition, if there can be a link there.
  void visit_link(const auto& action);

  const Site& site_;
  const unsigned owner_;
  Link* link_ = nullptr;  // only the owner's partition uses this
};

}  // namespace railyard::sock
