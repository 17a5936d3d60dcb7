// One partition's match entries, and the rules by which a request takes a part of one.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/region.hpp"
#include "cpt/table.hpp"
#include "lnet/client.hpp"
#include "lnet/directory.hpp"
#include "lnet/header.hpp"

namespace railyard::lnet {

/// A match entry with its memory descriptor. It belongs to the partition of its client.
struct Entry : cpt::Link<Entry>, cpt::Link<Client> {
  Entry(Client& its_client, const Exposure& its_exposure, std::uint64_t its_serial);
  ~Entry();

  bool is_linked() const { return cpt::is_listed<Entry>(*this); }

  Client& client;
  Exposure exposure;  // `uses` counts down
  std::uint64_t serial;
  std::uint32_t next_offset = 0;
  std::uint32_t claims = 0;
  cpt::List<Arrival, Entry> arrivals;  ///< The claims that outlast a call.
};

/// The part of an entry that one message has to itself, until it is released.
struct Claim {
  Entry* entry = nullptr;
  Region region;
  std::uint32_t offset = 0;
  bool too_long = false;  ///< With no entry: one matched but had no room, which ends the search.
};

/// What matching looks at in a header. It fits in two registers.
struct Request {
  MessageType type;
  std::uint32_t portal;
  std::uint64_t match_bits;
};

class Portals {
 public:
  using Source = std::shared_ptr<const Identity>;

  explicit Portals(Engine& engine) : engine_(engine) {}

  ExposureId attach(Client& client, const Exposure& exposure);
  Entry* find(ExposureId id) { return entries_.find(static_cast<std::uint64_t>(id)); }
  void withdraw(Entry& entry);

  /// Withdraws, and cuts short the messages that are using the entry.
  void revoke(Entry& entry);

  /// For a PUT or GET with a valid portal.
  Claim claim(const Header& header, const Source& source) {
    const bool repeats = recent_.entry != nullptr && recent_.match_bits == header.match_bits &&
                         recent_.portal == header.portal && recent_.type == header.type &&
                         (recent_.source == source || recent_.source == nullptr);
    Entry* entry =
        repeats ? recent_.entry : match({header.type, header.portal, header.match_bits}, source);
    return entry != nullptr ? take(*entry, header) : Claim{};
  }

  /// Tells the entry's client.
  void release(const Claim& claim, const Header& header, const Nid& source,
               InterfaceIndex interface, Status status) {
    Entry& entry = *claim.entry;
    const bool is_last = --entry.claims == 0 && !entry.is_linked();
    new (entry.client.next_event()) Event{
        .kind = header.type == MessageType::put ? EventKind::written : EventKind::read,
        .status = status,
        .unlinked = is_last,
        .portal = static_cast<std::uint8_t>(header.portal),
        .peer = source,
        .tag = entry.exposure.tag,
        .match_bits = header.match_bits,
        .header_data = header.header_data,
        .offset = claim.offset,
        .length = status == Status::ok ? claim.region.size() : 0,
        .requested = header.length,
        .interface = interface,
    };
    if (is_last) entries_.destroy(entry);
  }

  std::size_t entry_count() const { return entries_.in_use(); }

 private:
  using Entries = cpt::List<Entry, Entry>;  // oldest first

  struct Key {
    std::uint64_t match_bits;
    Nid peer;
    std::uint32_t portal;
    Access access;
    friend bool operator==(const Key&, const Key&) = default;
  };

  struct KeyHash {
    std::size_t operator()(const Key& key) const {
      const std::uint64_t rest = key.portal << 2 | static_cast<unsigned>(key.access);
      return key.match_bits + rest * 0x0101010101010101 +
             (key.peer.is_any() ? 0 : std::hash<Nid>{}(key.peer));
    }
  };

  /// The last answer of match(). Most messages repeat the one before.
  struct Recent {
    Entry* entry = nullptr;
    std::uint64_t match_bits = 0;
    std::uint32_t portal = 0;
    MessageType type{};
    Source source;  // null if the answer holds for every peer
  };

  struct Portal {
    Entries masked;         // those with ignore bits, which have to be tried one by one
    std::size_t bound = 0;  // those that name a peer
  };

  Entry* match(Request request, const Source& source);
  void unlink(Entry& entry);
  static Key key_of(const Exposure& exposure);

  Claim take(Entry& entry, const Header& header) {
    Exposure& exposure = entry.exposure;
    const Region memory(exposure.memory);
    const bool appends = exposure.offsets == Offsets::append;
    const std::uint32_t wanted = appends ? entry.next_offset : header.offset;
    const std::uint32_t offset = std::min(wanted, memory.size());
    std::uint32_t room = memory.size() - offset;
    if (exposure.max_size != 0) room = std::min(room, exposure.max_size);
    if (header.length > room && !exposure.truncate) return {.too_long = true};

    const std::uint32_t length = std::min(header.length, room);
    ++entry.claims;
    if (appends) entry.next_offset += length;
    const bool is_used_up = exposure.uses != Exposure::unlimited && --exposure.uses == 0;
    if (is_used_up || memory.size() - entry.next_offset < exposure.max_size) unlink(entry);
    return {&entry, memory.slice(offset, length), offset};
  }

  Engine& engine_;
  Recent recent_;
  std::array<Portal, portal_count> portals_;
  cpt::Table<Key, Entries, KeyHash> exact_;
  cpt::Pool<Entry> entries_;
  std::uint64_t next_serial_ = 0;
};

}  // namespace railyard::lnet
