#include "sql/duck/failures.h"

#include <array>

#include "base/logging.h"

namespace weir::sql::duck {
namespace {

using duckdb::ExceptionType;

constexpr const char* kSqlStateKey = "weir_sqlstate";
constexpr const char* kKindKey = "weir_kind";

struct Rule {
  ExceptionType type;
  std::string_view words;  // That the message contains.
  Condition condition;
};

// DuckDB's kinds are broader than SQLSTATEs, so its wording must tell the rest. The first match
// wins.
constexpr auto kRules = std::to_array<Rule>({
    {ExceptionType::PARSER, "Max expression depth", kProgramLimitExceeded},
    {ExceptionType::PARSER, "", kSyntaxError},
    {ExceptionType::SYNTAX, "", kSyntaxError},
    {ExceptionType::CATALOG, "Column with name", kDuplicateColumn},
    {ExceptionType::CATALOG, "already exists", kDuplicateTable},
    {ExceptionType::CATALOG, "Table with name", kUndefinedTable},
    {ExceptionType::CATALOG, "View with name", kUndefinedTable},
    {ExceptionType::CATALOG, "Schema with name", kInvalidSchemaName},
    {ExceptionType::CATALOG, "Function with name", kUndefinedFunction},
    {ExceptionType::CATALOG, "is not in the catalog", kUndefinedFunction},
    {ExceptionType::CATALOG, "internal catalog entry", kInsufficientPrivilege},
    {ExceptionType::CATALOG, "is not a", kWrongObjectType},
    {ExceptionType::CATALOG, "", kUndefinedObject},
    {ExceptionType::BINDER, "Referenced column", kUndefinedColumn},
    {ExceptionType::BINDER, "does not have a column", kUndefinedColumn},
    {ExceptionType::BINDER, "Could not find key", kUndefinedColumn},
    {ExceptionType::BINDER, "Referenced table", kUndefinedTable},
    {ExceptionType::BINDER, "Ambiguous reference to column", kAmbiguousColumn},
    {ExceptionType::BINDER, "No function matches", kUndefinedFunction},
    {ExceptionType::BINDER, "GROUP BY clause", kGroupingError},
    {ExceptionType::BINDER, "system catalog", kInsufficientPrivilege},
    {ExceptionType::BINDER, "Catalog \"", kInvalidCatalogName},
    {ExceptionType::BINDER, "Prepared statement \"", kInvalidStatementName},
    {ExceptionType::BINDER, "values were supplied", kSyntaxError},
    {ExceptionType::BINDER, "", kRuleViolation},
    {ExceptionType::CONVERSION, "field value", kInvalidDatetimeFormat},
    {ExceptionType::CONVERSION, "field format", kInvalidDatetimeFormat},
    {ExceptionType::CONVERSION, "out of range", kNumericValueOutOfRange},
    {ExceptionType::CONVERSION, "Could not cast value", kNumericValueOutOfRange},
    {ExceptionType::CONVERSION, "", kInvalidTextRepresentation},
    {ExceptionType::OUT_OF_RANGE, "", kNumericValueOutOfRange},
    {ExceptionType::DECIMAL, "", kNumericValueOutOfRange},
    {ExceptionType::DIVIDE_BY_ZERO, "", kDivisionByZero},
    {ExceptionType::INVALID_INPUT, "More than one row returned", kCardinalityViolation},
    {ExceptionType::INVALID_INPUT, "Invalid unicode", kCharacterNotInRepertoire},
    {ExceptionType::INVALID_INPUT, "", kDataException},
    {ExceptionType::MISMATCH_TYPE, "", kRuleViolation},
    {ExceptionType::INVALID_TYPE, "", kRuleViolation},
    {ExceptionType::PARAMETER_NOT_ALLOWED, "", kUndefinedParameter},
    {ExceptionType::PARAMETER_NOT_RESOLVED, "", kUndefinedParameter},
    {ExceptionType::CONSTRAINT, "NOT NULL", kNotNullViolation},
    {ExceptionType::CONSTRAINT, "", kIntegrityConstraintViolation},
    {ExceptionType::DEPENDENCY, "", kDependentObjectsStillExist},
    {ExceptionType::SEQUENCE, "", kDataException},
    {ExceptionType::TRANSACTION, "", kSerializationFailure},
    {ExceptionType::NOT_IMPLEMENTED, "", kFeatureNotSupported},
    {ExceptionType::MISSING_EXTENSION, "", kFeatureNotSupported},
    {ExceptionType::AUTOLOAD, "", kFeatureNotSupported},
    {ExceptionType::PERMISSION, "", kInsufficientPrivilege},
    {ExceptionType::OBJECT_SIZE, "", kProgramLimitExceeded},
});

}  // namespace

void Raise(const Error& error) {
  throw duckdb::Exception(ExceptionType::INVALID_INPUT, error.what(),
                          {{kSqlStateKey, sql::ToSqlError(error).sqlstate()},
                           {kKindKey, std::to_string(static_cast<int>(error.kind()))}});
}

bool WasRaised(const duckdb::ErrorData& error) { return error.ExtraInfo().contains(kSqlStateKey); }

SqlError ToSqlError(const duckdb::ErrorData& error) {
  const std::string& message = error.RawMessage();
  if (WasRaised(error)) {
    return {static_cast<ErrorKind>(std::stoi(error.ExtraInfo().at(kKindKey))),
            error.ExtraInfo().at(kSqlStateKey), message};
  }
  if (error.Type() == ExceptionType::INTERRUPT) return Cancelled();
  if (error.Type() == ExceptionType::IO) {
    return Failure(ConditionOfIoFailure(message), "{}", message);
  }
  // Later lines hold advice and the user's own statement, which must not decide the SQLSTATE.
  const std::string_view first_line = std::string_view(message).substr(0, message.find('\n'));
  if (error.Type() == ExceptionType::OUT_OF_MEMORY) {
    return Failure(kOutOfMemory, "the query needs more memory than SQL may use: {}", first_line);
  }
  for (const Rule& rule : kRules) {
    if (rule.type == error.Type() && first_line.find(rule.words) != std::string_view::npos) {
      return Failure(rule.condition, "{}", message);
    }
  }
  LogError("a query failed inside DuckDB: {}", error.Message());
  return Failure(kInternalError, "internal error: {}", first_line);
}

}  // namespace weir::sql::duck
