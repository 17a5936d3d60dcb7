#include "common/output.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace railyard::tools {
namespace {

TEST(Yaml, KeepsOrderAndTypes) {
  const Json value =
      Json::parse(R"({"most": 18446744073709551615, "rail": {"rate": 0.5, "up": true},
                                     "none": [], "nids": ["10.0.0.1@tcp", "0@lo"]})");
  EXPECT_EQ(to_yaml(value),
            "most: 18446744073709551615\n"
            "rail:\n    rate: 0.5\n    up: true\n"
            "none: []\n"
            "nids:\n    -   10.0.0.1@tcp\n    -   0@lo");
}

TEST(Yaml, QuotesTextThatWouldReadAsSomethingElse) {
  for (const std::string text : {"", "12", "1e3", "0x10", ".inf", "true", "No", "null", "~", "a: b",
                                 "a #b", "*a", "@tcp", "2027-01-02"}) {
    EXPECT_EQ(to_yaml(Json{{"name", text}}), "name: \"" + text + '"');
  }
}

TEST(Yaml, EscapesControlCharacters) {
  EXPECT_EQ(to_yaml(Json{{"name", "a\n\033[2J"}}), R"(name: "a\n\x1b[2J")");
}

}  // namespace
}  // namespace railyard::tools
