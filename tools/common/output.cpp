#include "common/output.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <yaml-cpp/yaml.h>

#include <cctype>
#include <cerrno>
#include <cstdlib>

namespace railyard::tools {
namespace {

// The emitter quotes what would break the syntax, but not what reads as a number or a boolean.
bool reads_as_text(const std::string& text) {
  if (text.find('@') != std::string::npos) return true;
  bool ignored = false;
  return std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         !YAML::convert<bool>::decode(YAML::Node(text), ignored);
}

void emit_text(YAML::Emitter& out, const std::string& text) {
  if (!reads_as_text(text)) out << YAML::DoubleQuoted;
  out << text;
}

void emit(YAML::Emitter& out, const Json& value) {
  if (value.is_structured() && value.empty()) out << YAML::Flow;
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& [key, member] : value.items()) {
      emit_text(out, key);
      emit(out, member);
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Json& element : value) emit(out, element);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    emit_text(out, value);
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << value.dump();
  }
}

}  // namespace

std::string to_yaml(const Json& value) {
  YAML::Emitter out;
  out.SetIndent(4);
  emit(out, value);
  return out.c_str();
}

void print(const Json& value, bool as_json) {
  fmt::print("{}\n",
             as_json ? value.dump(2, ' ', false, Json::error_handler_t::replace) : to_yaml(value));
}

int refuse(const Error& error) {
  fmt::print(stderr, "{}: {}\n", program_invocation_short_name, error.message);
  return EXIT_FAILURE;
}

}  // namespace railyard::tools
