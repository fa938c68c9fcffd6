// What the routes of the REST catalog share: their state, names, pages and errors.
//
// A nested namespace is one of Weir's whose name has a dot between its levels, as in Iceberg's JDBC
// catalog. Engines and their tests know the first words of the errors here.
#pragma once

#include <nlohmann/json.hpp>

#include <stdexcept>
#include <string>
#include <vector>

#include "access/access.h"
#include "base/error.h"
#include "http/rest/load_flushes.h"
#include "http/router.h"
#include "table/lake/engine_catalog.h"
#include "table/store.h"

namespace weir::http {

struct RestState {
  RestState(table::Store& store, access::Access& given_access)
      : access(given_access), engines(store), flushes(store.clock()) {}

  access::Access& access;
  table::EngineCatalog engines;
  LoadFlushes flushes;
};

struct Call {
  table::Store& store;
  RestState& state;
  const Request& request;
  Router::Arguments arguments;

  const access::Principal& principal() const { return *request.principal; }
  bool Allows(access::Action action, const access::Object& object) const {
    return state.access.Allows(principal(), action, object);
  }
  void Require(access::Action action, const access::Object& object) const {
    state.access.Require(principal(), action, object);
  }
  void RecordChange(std::string_view what, const access::Object& object) const {
    state.access.RecordChange(principal(), what, object);
  }

  // From the path.
  std::string ns() const;
  TableName name() const { return {ns(), arguments[1]}; }

  // Throws kInvalid unless it is an object.
  nlohmann::json Body() const;

  // Of the query. Empty if there is none.
  std::string Parameter(const std::string& parameter) const;

  // The namespace as it was spelled when created. Throws NoSuchNamespace().
  std::string RequireNamespace(const std::string& wanted) const;
};

struct Endpoint {
  const char* method;
  const char* path;  // After the prefix.
  Response (*route)(const Call&);
};

// A failure that the specification has an exception for.
class RestError : public std::runtime_error {
 public:
  RestError(int status, const char* type, const std::string& message)
      : std::runtime_error(message), status_(status), type_(type) {}

  Response ToResponse() const { return ErrorResponse(status_, type_, what()); }

 private:
  int status_;
  const char* type_;
};

RestError NoSuchNamespace(const std::string& ns);
RestError NoSuchTable(const TableName& name);
RestError AlreadyExists(const std::string& message);

inline Response NoContent() { return {.status = 204}; }
Response JsonResponseOf(const nlohmann::json& body);

// As a path or query has it: the levels joined by the unit separator.
std::string NamespaceFromUrl(std::string levels);

// From the member "namespace" of `object`, and from a TableIdentifier. These throw kInvalid.
std::string NamespaceFromJson(const nlohmann::json& object);
TableName NameFromJson(const nlohmann::json& identifier);

nlohmann::json NamespaceToJson(std::string_view ns);

// The part of `names`, which are in the order of Definitions, that the call asks for, as the array
// `member` of a response. A page's token is its last name, so names that come or go meanwhile make
// no other be skipped or repeated.
Response Page(const Call& call, const char* member, std::vector<std::string> names,
              const std::function<nlohmann::json(const std::string&)>& describe);

}  // namespace weir::http
