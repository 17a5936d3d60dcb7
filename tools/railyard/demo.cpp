#include "demo.hpp"

#include <nlohmann/json.hpp>

#include <future>

#include "base/error.hpp"
#include "common/output.hpp"
#include "demo_pair.hpp"
#include "demo_view.hpp"
#include "stop_signals.hpp"

namespace railyard::tools {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using enum DemoPair::Side;

constexpr std::size_t message_size = 64 << 10;
constexpr unsigned cut_rail = 1;
constexpr auto start_limit = 8s;
constexpr auto phase_time = 2s;  // Before, during and after the cut.
constexpr auto frame_time = 250ms;
constexpr Seconds load_time = 3 * phase_time + frame_time;

// The rails, as the sender sees them at one moment.
struct Sample {
  struct Rail {
    std::string state = "down";
    std::uint64_t bytes = 0;
  };

  Clock::time_point time = Clock::now();
  std::array<Rail, DemoPair::rail_count> rails{};
};

class Demo {
 public:
  Demo(const StopSignals& signals, DemoPair& pair, DemoView& view)
      : signals_(signals), pair_(pair), view_(view), sender_(pair.client(sender)) {}

  // The bench's result, with what the cut rail carried in each phase.
  Result<Json> run() {
    if (const auto connected = connect(); !connected) return failure(connected);
    auto load = std::async(std::launch::async, [this] { return bench(load_time, 3s); });
    const Result<Json> cut = cut_and_restore();
    if (!cut) pair_.stop();
    Result<Json> result = load.get();
    if (!cut) return failure(cut);
    if (!result) return result;

    (*result)["cut"] = *cut;
    (*result)["passed"] =
        result->at("passed") == true && cut->at("bytes_before") > 0 && cut->at("bytes_after") > 0;
    return result;
  }

 private:
  Result<Json> bench(Seconds time, Seconds timeout) const {
    return sender_.call("bench",
                        {{"to", DemoPair::nid(receiver, 0)},
                         {"test", "put"},
                         {"size", message_size},
                         {"seconds", time.count()},
                         {"timeout", timeout.count()},
                         {"verify", true}},
                        time);
  }

  Result<> pause(std::chrono::milliseconds time) {
    if (signals_.wait_for(time)) return failure("interrupted");
    return pair_.check_running();
  }

  // Rails come up at first contact, so this sends until all have.
  Result<> connect() {
    std::string cause;
    for (const auto deadline = Clock::now() + start_limit; Clock::now() < deadline;) {
      if (auto paused = pause(50ms); !paused) return paused;
      const Result<Sample> now = bench(10ms, 1s).and_then([this](const Json&) { return sample(); });
      if (now && std::ranges::all_of(now->rails, [](auto& rail) { return rail.state == "up"; })) {
        last_ = *now;
        start_ = now->time;
        return {};
      }
      cause = now ? "a rail stayed down" : now.error().message;
    }
    return failure("the nodes did not connect within {} s: {}", start_limit.count(), cause);
  }

  Result<Sample> sample() const {
    const Result<Json> answer = sender_.call("rails", {{"nid", DemoPair::nid(receiver, 0)}});
    if (!answer) return failure(answer);
    Sample now;
    for (const Json& rail : answer->at("rails")) {
      for (unsigned number = 0; number < DemoPair::rail_count; ++number) {
        if (rail.at("local") == DemoPair::nid(sender, number) &&
            rail.at("remote") == DemoPair::nid(receiver, number)) {
          now.rails[number] = {rail.at("state"), rail.at("bytes_sent")};
        }
      }
    }
    return now;
  }

  Result<Json> cut_and_restore() {
    struct Phase {
      const char* command;
      std::string title;
      const char* key;
    };
    const std::array<Phase, 3> phases{{
        {nullptr, "Both rails share the load.", "bytes_before"},
        {"fault silence", fmt::format("Rail {} is cut, and neither node is told.", cut_rail),
         "bytes_during"},
        {"fault restore", fmt::format("Rail {} is repaired.", cut_rail), "bytes_after"},
    }};

    Json cut{{"local", DemoPair::nid(sender, cut_rail)}};
    for (unsigned number = 0; const Phase& phase : phases) {
      if (phase.command != nullptr) {
        auto done = sender_.call(phase.command, {{"nid", cut.at("local")}});
        if (!done) return done;
      }
      view_.say(phase.title);
      const std::uint64_t bytes_at_start = last_.rails[cut_rail].bytes;
      if (const auto shown = show_until(start_ + ++number * phase_time); !shown) {
        return failure(shown);
      }
      cut[phase.key] = last_.rails[cut_rail].bytes - bytes_at_start;
    }
    return cut;
  }

  Result<> show_until(Clock::time_point end) {
    do {
      const Result<Sample> now = pause(frame_time).and_then([this] { return sample(); });
      if (!now) return failure(now);
      const double elapsed = Seconds(now->time - last_.time).count();
      std::array<RailRate, DemoPair::rail_count> rates;
      for (unsigned number = 0; number < rates.size(); ++number) {
        const std::uint64_t bytes = now->rails[number].bytes - last_.rails[number].bytes;
        rates[number] = {now->rails[number].state, static_cast<double>(bytes) / elapsed};
      }
      view_.show(Seconds(now->time - start_).count(), rates);
      last_ = *now;
    } while (last_.time + frame_time / 2 < end);
    return {};
  }

  const StopSignals& signals_;
  DemoPair& pair_;
  DemoView& view_;
  control::Client sender_;
  Clock::time_point start_;
  Sample last_;
};

std::string summary(const Json& result) {
  std::string text = fmt::format("Longest gap between deliveries: {:.1f} ms\nMessages:",
                                 result.at("longest_gap_ms").get<double>());
  for (const char* count : {"sent", "delivered", "lost", "duplicates", "corrupt", "failed"}) {
    text += fmt::format(" {} {},", result.at(count).get<std::uint64_t>(), count);
  }
  text.pop_back();
  const auto megabytes = [&](const char* key) {
    return result.at("cut").at(key).get<double>() / 1e6;
  };
  return text +
         fmt::format("\nRail {} carried {:.0f} MB before the cut, and {:.0f} MB after repair",
                     cut_rail, megabytes("bytes_before"), megabytes("bytes_after"));
}

}  // namespace

int run_demo(bool as_json) {
  const StopSignals signals;
  DemoView view(as_json ? DemoView::Style::hidden : DemoView::best_style());
  view.say(fmt::format("Two nodes, two memif rails, and {} KiB PUTs with every byte checked.\n",
                       message_size >> 10));

  const Result<std::unique_ptr<DemoPair>> pair = DemoPair::start();
  if (!pair) return refuse(pair.error());
  const Result<Json> result = Demo(signals, **pair, view).run();
  if (!result) return refuse(result.error());

  if (as_json) print(*result, as_json);
  view.say(summary(*result));
  if (result->at("passed") == true) return EXIT_SUCCESS;
  return refuse(
      {"the demo failed: every message must arrive once and intact, and the cut rail "
       "must carry traffic before and after"});
}

}  // namespace railyard::tools
