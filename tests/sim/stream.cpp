// A second driver, to show that failover owes nothing to the first. It is like TCP: a connection
// delivers in order until it breaks, and then the fate of what was unconfirmed is unknown.
#include <deque>
#include <map>

#include "sim/host.hpp"

namespace railyard::sim {
namespace {

using bonding::Outcome;

constexpr Duration stall_timeout = 10ms;

struct Connection {
  bool is_broken = false;
};

struct Segment {
  enum class Kind { open, accept, ready, piece, confirm };

  Kind kind;
  std::shared_ptr<Connection> connection{};
  Nid from{};
  unsigned lane = 0;
  std::uint64_t session = 0;
  std::uint64_t inflow = 0;
  bonding::Label label{};
  std::vector<std::byte> head{};
  std::vector<std::byte> body{};
};

struct Stack final : Adapter {
  Stack(Host& its_host, Jack& its_jack)
      : host(its_host), jack(its_jack), received(host.plan.partitions) {
    jack.driver = this;
  }
  ~Stack() override { jack.driver = nullptr; }
  std::unique_ptr<lnet::Interface> attach(lnet::Engine& engine) override;

  Host& host;
  Jack& jack;
  std::vector<std::deque<Segment>> received;  // by partition
};

class StreamRail final : public bonding::Rail {
 public:
  StreamRail(Stack& stack, cpt::Partition& partition, const Nid& remote, unsigned lane)
      : Rail(stack.jack.nid, remote, unlimited_credits),
        stack_(stack),
        partition_(partition),
        lane_(lane) {
    set_window(256 << 10);
  }

  void connect() override {
    if (connection_ != nullptr) return;
    connection_ = std::make_shared<Connection>();
    is_dialling_ = true;
    emit({.kind = Segment::Kind::open, .session = bond()->session()});
    expect_progress();
  }

  void send(const bonding::Piece& piece) override {
    Segment segment{.kind = Segment::Kind::piece, .label = label_of(piece)};
    segment.head.assign(piece.head().begin(), piece.head().end());
    segment.body.resize(piece.length);
    piece.body().copy_to(segment.body.data());
    emit(std::move(segment));
    if (unconfirmed_.empty()) expect_progress();
    unconfirmed_.push_back(piece);
  }

  void recall(bonding::Transfer& /*transfer*/) override { disconnect(); }

  void disconnect() override {
    connection_.reset();
    is_dialling_ = false;
    stall_.cancel();
    unread_.clear();
    for (const bonding::Piece& piece : std::exchange(unconfirmed_, {}))
      settle(piece, Outcome::unknown);
    set_down();
  }

  void on_segment(Segment segment) {
    if (segment.kind == Segment::Kind::open) return on_open(segment);
    if (segment.connection != connection_) return;
    if (segment.kind == Segment::Kind::piece) {
      unread_.push_back(std::move(segment));
      return read();
    }
    if (segment.kind == Segment::Kind::confirm) {
      settle(unconfirmed_.front(), Outcome::confirmed);
      unconfirmed_.pop_front();
      return unconfirmed_.empty() ? stall_.cancel() : expect_progress();
    }
    if (segment.kind == Segment::Kind::accept)
      emit({.kind = Segment::Kind::ready, .inflow = join(segment.session)});
    is_dialling_ = false;
    stall_.cancel();
    set_up(segment.inflow);
  }

 private:
  void on_open(const Segment& open) {
    if (is_dialling_ && local() > remote()) return;
    disconnect();
    connection_ = open.connection;
    emit({.kind = Segment::Kind::accept,
          .session = bond()->session(),
          .inflow = join(open.session)});
    expect_progress();
  }

  void read() {
    for (; !unread_.empty(); unread_.pop_front()) {
      const Segment& next = unread_.front();
      if (receive(next.label, next.head, next.body) != bonding::Intake::taken) {
        return partition_.timers().arm(reread_, partition_.now() + 100us);
      }
      emit({.kind = Segment::Kind::confirm});
    }
  }

  void expect_progress() { partition_.timers().arm(stall_, partition_.now() + stall_timeout); }

  void emit(Segment segment) {
    World& world = stack_.host.world;
    Jack& from = stack_.jack;
    Jack* to = world.jack_at(from.segment, remote().address32());
    if (to == nullptr) return;
    segment.connection = connection_;
    segment.from = local();
    segment.lane = lane_;
    const Time left = world.depart(from, 64 + segment.head.size() + segment.body.size());
    world.at(left + from.cable.delay, [&from, to, segment = std::move(segment)] {
      auto* stack = static_cast<Stack*>(to->driver);
      segment.connection->is_broken |= !from.cable.sends || !to->cable.receives || stack == nullptr;
      if (segment.connection->is_broken) return;
      const unsigned partition = segment.lane % stack->host.plan.partitions;
      stack->received[partition].push_back(segment);
      stack->host.wake(partition);
    });
  }

  Stack& stack_;
  cpt::Partition& partition_;
  unsigned lane_;
  std::shared_ptr<Connection> connection_;
  bool is_dialling_ = false;
  std::deque<bonding::Piece> unconfirmed_;
  std::deque<Segment> unread_;
  cpt::Timer stall_{[this] { disconnect(); }};
  cpt::Timer reread_{[this] { read(); }};
};

class StreamInterface final : public lnet::Interface, private cpt::Poller {
 public:
  StreamInterface(Stack& stack, lnet::Engine& engine)
      : Interface(stack.jack.nid), stack_(stack), engine_(engine) {
    engine.partition.add(*this, cpt::Stage::driver);
  }

  StreamRail* rail_to(const Nid& remote, unsigned lane) override {
    return &rails_.try_emplace({remote, lane}, stack_, engine_.partition, remote, lane)
                .first->second;
  }

 private:
  bool poll() override {
    std::deque<Segment>& segments = stack_.received[engine_.partition.index()];
    if (segments.empty()) return false;
    Segment segment = std::move(segments.front());
    segments.pop_front();
    engine_.peers.meet(segment.from, segment.lane);
    StreamRail* rail = rail_to(segment.from, segment.lane);
    if (rail->bond() != nullptr) rail->on_segment(std::move(segment));
    return true;
  }

  Stack& stack_;
  lnet::Engine& engine_;
  std::map<std::pair<Nid, unsigned>, StreamRail> rails_;
};

std::unique_ptr<lnet::Interface> Stack::attach(lnet::Engine& engine) {
  return std::make_unique<StreamInterface>(*this, engine);
}

}  // namespace

std::unique_ptr<Adapter> make_stream_adapter(Host& host, Jack& jack) {
  return std::make_unique<Stack>(host, jack);
}

}  // namespace railyard::sim
