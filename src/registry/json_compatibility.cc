// The reader must allow all that the writer does. That is judged keyword by keyword, so a pair that
// says the same in other words may be refused.
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "registry/compatibility.h"

namespace weir::registry {
namespace {

using nlohmann::json;

constexpr size_t kMaxCheckDepth = 200;
constexpr size_t kMaxCheckSteps = 1'000'000;

constexpr auto kUpperBounds = std::to_array<std::string_view>(
    {"maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"});
constexpr auto kLowerBounds = std::to_array<std::string_view>(
    {"minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"});

// The reader may drop these, but not add or change them.
constexpr auto kOpaqueKeywords = std::to_array<std::string_view>(
    {"pattern", "uniqueItems", "dependencies", "dependentRequired", "dependentSchemas", "not"});

// Null if the keyword is absent, or its schema is a boolean.
const json& At(const json& schema, std::string_view keyword) {
  static const json kAbsent;
  const auto found = schema.find(keyword);
  return found == schema.end() ? kAbsent : *found;
}

// A schema, and the document that its references start from.
struct Part {
  const json* schema;
  const json* document;

  const json& operator[](std::string_view keyword) const { return At(*schema, keyword); }
  Part With(const json& inner) const { return {&inner, document}; }
};

class Documents {
 public:
  explicit Documents(const codec::SchemaText& text) {
    for (const auto& import : text.imports) Add(import.name, import.text);
    Add("", text.text);
  }

  Part root() const { return {&by_name_.at(""), &by_name_.at("")}; }

  // A reference that leads nowhere stays as it is.
  Part Resolve(Part part) const {
    for (size_t hops = 0; hops < kMaxCheckDepth && part["$ref"].is_string(); ++hops) {
      const auto& reference = part["$ref"].get_ref<const std::string&>();
      const size_t hash = std::min(reference.find('#'), reference.size());
      const auto named = by_name_.find(reference.substr(0, hash));
      if (named == by_name_.end()) break;
      const json* document = hash == 0 ? part.document : &named->second;
      try {
        const json::json_pointer pointer(reference.substr(std::min(hash + 1, reference.size())));
        part = {&document->at(pointer), document};
      } catch (const json::exception&) {
        break;
      }
    }
    return part;
  }

 private:
  void Add(const std::string& name, const std::string& text) {
    by_name_[name] = json::parse(text, nullptr, false);
  }

  std::map<std::string, json> by_name_;
};

// Empty: any.
std::set<json> AllowedTypes(Part part) {
  const json& type = part["type"];
  if (type.is_null())
    return part["properties"].is_null() ? std::set<json>() : std::set{json("object")};
  return {type.begin(), type.end()};
}

const json& AlternativesOf(Part part) {
  return part["anyOf"].is_array() ? part["anyOf"] : part["oneOf"];
}

// The schema of a property that the object does not name.
Part OtherProperty(Part object, const std::string& name) {
  for (const auto& [pattern, schema] : object["patternProperties"].items()) {
    if (RE2::PartialMatch(name, RE2(pattern, RE2::Quiet))) return object.With(schema);
  }
  return object.With(object["additionalProperties"]);
}

Part PropertyOf(Part object, const std::string& name) {
  const json& named = At(object["properties"], name);
  return named.is_null() ? OtherProperty(object, name) : object.With(named);
}

// Of the item at `index`, in the words of any draft.
Part ItemOf(Part list, size_t index) {
  const bool is_old_tuple = list["items"].is_array();
  const json& first = is_old_tuple ? list["items"] : list["prefixItems"];
  if (first.is_array() && index < first.size()) return list.With(first[index]);
  return list.With(list[is_old_tuple ? "additionalItems" : "items"]);
}

size_t TupleSize(Part list) {
  return list["items"].is_array() ? list["items"].size() : list["prefixItems"].size();
}

class JsonSchemaCheck {
 public:
  JsonSchemaCheck(const codec::SchemaText& reader, const codec::SchemaText& writer)
      : readers_(reader), writers_(writer) {}

  Faults Run() {
    Compare(readers_.root(), writers_.root(), "#");
    if (steps_ > kMaxCheckSteps) return {"the schemas are too intricate to compare"};
    return faults_;
  }

 private:
  void Compare(Part reader, Part writer, const std::string& place) {
    reader = readers_.Resolve(reader);
    writer = writers_.Resolve(writer);
    if (open_.size() > kMaxCheckDepth) steps_ += kMaxCheckSteps;
    if (++steps_ > kMaxCheckSteps || *writer.schema == false) return;
    if (*reader.schema == false) return Fault(place, "the reader does not allow it");
    if (!reader.schema->is_object()) return;

    // A recursive type is taken to agree with itself.
    const std::pair pair(reader.schema, writer.schema);
    if (!open_.insert(pair).second) return;
    if (!CompareCombined(reader, writer, place)) {
      CompareValues(reader, writer, place);
      CompareObjects(reader, writer, place);
      for (size_t i = 0; i <= std::max(TupleSize(reader), TupleSize(writer)); ++i) {
        Compare(ItemOf(reader, i), ItemOf(writer, i), place + "/items");
      }
    }
    open_.erase(pair);
  }

  bool Allows(Part reader, Part writer) {
    Faults before = std::exchange(faults_, {});
    Compare(reader, writer, "");
    return std::exchange(faults_, std::move(before)).empty();
  }

  // True if that settles it.
  bool CompareCombined(Part reader, Part writer, const std::string& place) {
    if (AlternativesOf(writer).is_array() && AllowedTypes(writer).empty()) {
      for (const json& one : AlternativesOf(writer)) Compare(reader, writer.With(one), place);
      return true;
    }
    if (AlternativesOf(reader).is_array() && AllowedTypes(writer).size() > 1) {
      CompareEachType(reader, writer, place);
      return true;
    }
    const auto writer_meets = [&](Part demand) {
      const auto implies = [&](const json& part) { return Allows(demand, writer.With(part)); };
      return std::ranges::any_of(writer["allOf"], implies) || Allows(demand, writer);
    };
    const auto is_met = [&](const json& demand) { return writer_meets(reader.With(demand)); };
    if (!std::ranges::all_of(reader["allOf"], is_met)) {
      Fault(place, "the reader's allOf asks for more than the writer's");
    }
    const json& options = AlternativesOf(reader);
    if (options.is_array() && options != AlternativesOf(writer) &&
        std::ranges::none_of(options, is_met)) {
      Fault(place, "none of the reader's alternatives takes the writer's");
    }
    return AllowedTypes(writer).empty() &&
           std::ranges::any_of(writer["allOf"],
                               [&](const json& part) { return Allows(reader, writer.With(part)); });
  }

  // Each of the writer's types may find its own among the reader's alternatives.
  void CompareEachType(Part reader, Part writer, const std::string& place) {
    for (const json& type : AllowedTypes(writer)) {
      json narrowed = *writer.schema;
      narrowed["type"] = type;
      steps_ += narrowed.dump().size() / 8;
      Compare(reader, writer.With(narrowed), place);
    }
  }

  void CompareValues(Part reader, Part writer, const std::string& place) {
    const std::set<json> read = AllowedTypes(reader);
    const std::set<json> written = AllowedTypes(writer);
    const auto is_read = [&](const json& type) {
      return read.contains(type) || (type == "integer" && read.contains("number"));
    };
    if (!read.empty() && (written.empty() || !std::ranges::all_of(written, is_read))) {
      Fault(place,
            fmt::format("the reader takes only {}, and the writer allows {}", json(read).dump(),
                        written.empty() ? "any value" : json(written).dump()));
    }
    const auto values_of = [](Part part) {
      return part["const"].is_null() ? std::set<json>(part["enum"].begin(), part["enum"].end())
                                     : std::set{part["const"]};
    };
    if (const auto allowed = values_of(reader), given = values_of(writer);
        !allowed.empty() && (given.empty() || !std::ranges::includes(allowed, given))) {
      Fault(place, "the reader's enum lacks values that the writer allows");
    }
    CompareBounds(reader, writer, place);
  }

  void CompareBounds(Part reader, Part writer, const std::string& place) {
    const auto check = [&](std::string_view keyword, bool is_looser) {
      const json& bound = reader[keyword];
      if (bound.is_null() || bound == false || bound == writer[keyword] || is_looser) return;
      Fault(place, fmt::format("the reader's {} is stricter than the writer's", keyword));
    };
    const auto both_numbers = [&](std::string_view keyword) {
      return reader[keyword].is_number() && writer[keyword].is_number();
    };
    for (const auto key : kUpperBounds) check(key, both_numbers(key) && reader[key] > writer[key]);
    for (const auto key : kLowerBounds) check(key, both_numbers(key) && reader[key] < writer[key]);
    for (const auto key : kOpaqueKeywords) check(key, false);
    check("$ref", false);
    check("multipleOf",
          both_numbers("multipleOf") && std::fmod(writer["multipleOf"].get<double>(),
                                                  reader["multipleOf"].get<double>()) == 0);
  }

  void CompareObjects(Part reader, Part writer, const std::string& place) {
    std::set<std::string> names;
    for (const Part part : {reader, writer}) {
      for (const auto& property : part["properties"].items()) names.insert(property.key());
    }
    for (const std::string& name : names) {
      steps_ += 50 * (reader["patternProperties"].size() + writer["patternProperties"].size());
      if (steps_ > kMaxCheckSteps) return;
      const size_t before = faults_.size();
      const Part written = PropertyOf(writer, name);
      Compare(PropertyOf(reader, name), written, fmt::format("{}/{}", place, name));
      if (faults_.size() > before && written.schema->is_null()) {
        faults_.back() += "; to add properties, start with \"additionalProperties\": false";
      }
    }
    const std::set<json> promised(writer["required"].begin(), writer["required"].end());
    for (const json& name : reader["required"]) {
      if (!name.is_string() || promised.contains(name)) continue;
      const auto& text = name.get_ref<const std::string&>();
      if (At(reader["properties"], text).contains("default")) continue;
      Fault(fmt::format("{}/{}", place, text), "the reader requires it and has no default");
    }
    Compare(reader.With(reader["additionalProperties"]),
            writer.With(writer["additionalProperties"]), place + "/additionalProperties");
  }

  void Fault(std::string_view place, std::string_view fault) {
    if (faults_.size() < kMaxFaults) faults_.push_back(fmt::format("{}: {}", place, fault));
  }

  const Documents readers_;
  const Documents writers_;
  std::set<std::pair<const json*, const json*>> open_;
  size_t steps_ = 0;
  Faults faults_;
};

}  // namespace

Faults CheckJsonSchema(const codec::SchemaText& reader, const codec::SchemaText& writer) {
  return JsonSchemaCheck(reader, writer).Run();
}

}  // namespace weir::registry
