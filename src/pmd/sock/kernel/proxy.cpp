#include "pmd/sock/kernel/proxy.hpp"

#include "pmd/sock/kernel/station.hpp"

namespace railyard::sock {

void Proxy::visit_link(const auto& action) {
  partition_.post(owner_, [this, action] {
    Station* station = site_.stations[owner_];
    if (link_ == nullptr && station != nullptr) link_ = station->link_to(remote());
    if (link_ != nullptr) action(*link_);
  });
}

Proxy::Proxy(Station& station, const Nid& remote)
    : SocketRail(station.engine.partition, station.site, remote),
      site_(station.site),
      owner_(site_.owner_of(remote)) {
  visit_link([this](Link& link) { link.inform(*this); });
}

void Proxy::connect() {
  visit_link([this](Link& link) {
    link.inform(*this);
    link.connect();
  });
}

// The rail is up, so the link exists.
void Proxy::send(const bonding::Piece& piece) {
  partition_.post(owner_, [this, transfer = piece.transfer] { link_->carry({transfer, this}); });
}

// The transfer may be gone when the letter is opened. Its address is only compared.
void Proxy::recall(bonding::Transfer& transfer) {
  partition_.post(owner_, [this, &transfer] { link_->recall(transfer); });
}

void Proxy::disconnect() {
  set_down();
  visit_link([](Link& link) { link.disconnect(); });
}

}  // namespace railyard::sock
