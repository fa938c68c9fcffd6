#include "sql/duck/parsed_query.h"

#include <duckdb/main/client_data.hpp>
#include <duckdb/main/prepared_statement_data.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <duckdb/parser/statement/merge_into_statement.hpp>
#include <duckdb/parser/statement/multi_statement.hpp>
#include <duckdb/planner/planner.hpp>

#include <set>

#include "base/text.h"
#include "sql/duck/allowed.h"
#include "sql/duck/types.h"
#include "sql/errors.h"
#include "sql/names.h"
#include "sql/token_stream.h"

namespace weir::sql::duck {
namespace {

using duckdb::SQLStatement;
using duckdb::StatementType;

// The most that PostgreSQL's protocol can count.
constexpr idx_t kMaxParameters = 65'535;

Query Reading() { return {.returns_rows = true, .tag = "SELECT", .counts_rows = true}; }

template <typename Change>
Query Changing(const SQLStatement& statement, const char* tag) {
  return {.returns_rows = !statement.Cast<Change>().returning_list.empty(),
          .writes = true,
          .tag = tag,
          .counts_rows = true};
}

Query Defining(std::string_view verb, CatalogType type) {
  return {.writes = true,
          .tag = fmt::format("{} {}", verb, UpperCase(duckdb::CatalogTypeToString(type)))};
}

Query Classify(ClientContext& context, const SQLStatement& statement) {
  switch (statement.type) {
    case StatementType::INSERT_STATEMENT:
      return Changing<duckdb::InsertStatement>(statement, "INSERT 0");
    case StatementType::DELETE_STATEMENT:
      return Changing<duckdb::DeleteStatement>(statement, "DELETE");
    case StatementType::UPDATE_STATEMENT:
      return Changing<duckdb::UpdateStatement>(statement, "UPDATE");
    case StatementType::MERGE_INTO_STATEMENT:
      return Changing<duckdb::MergeIntoStatement>(statement, "MERGE");
    case StatementType::CREATE_STATEMENT: {
      const duckdb::CreateInfo& info = *statement.Cast<duckdb::CreateStatement>().info;
      if (info.type == CatalogType::TABLE_ENTRY && info.Cast<duckdb::CreateTableInfo>().query) {
        return {.writes = true, .tag = "SELECT", .counts_rows = true};
      }
      return Defining("CREATE", info.type);
    }
    case StatementType::DROP_STATEMENT:
      return Defining("DROP", statement.Cast<duckdb::DropStatement>().info->type);
    case StatementType::ALTER_STATEMENT:
      return Defining("ALTER", statement.Cast<duckdb::AlterStatement>().info->GetCatalogType());
    case StatementType::SET_STATEMENT:
      return {.tag = "SET"};
    case StatementType::PREPARE_STATEMENT:
      return {.tag = "PREPARE"};
    case StatementType::EXPLAIN_STATEMENT:
      return {.returns_rows = true,
              .writes = Classify(context, *statement.Cast<duckdb::ExplainStatement>().stmt).writes,
              .tag = "EXPLAIN"};
    case StatementType::EXECUTE_STATEMENT: {
      const std::string& name = statement.Cast<duckdb::ExecuteStatement>().name;
      const auto& prepared = duckdb::ClientData::Get(context).prepared_statements;
      const auto found = prepared.find(name);
      if (found == prepared.end()) {
        throw Failure(kInvalidStatementName, "prepared statement \"{}\" does not exist", name);
      }
      return Classify(context, *found->second->unbound_statement);
    }
    default:
      return Reading();
  }
}

duckdb::BoundParameterData ToArgument(Value value) {
  // Plain text takes the type that its place wants, as a literal does.
  if (value.type() == LogicalType::VARCHAR) return duckdb::BoundParameterData(std::move(value));
  LogicalType type = value.type();
  return {std::move(value), std::move(type)};
}

// Some value of that type. NULL would do for most statements, but the binder folds a call on it
// into a NULL of no particular type.
Value SampleOf(const LogicalType& type) {
  for (const char* text : {"1", "0", "2000-01-01 00:00:00", "[]"}) {
    Value sample(text);
    if (sample.DefaultTryCastAs(type)) return sample;
  }
  return Value(type);
}

// DuckDB infers no type for the parameter of `= ANY($1)`. Drivers leave only lists of text untyped.
void TypeListParameters(std::string_view text, std::vector<ValueType>& parameters) {
  for (TokenStream tokens(text); !tokens.AtEnd();) {
    if (!tokens.Accept({"any", "(", "$"}) && !tokens.Accept({"all", "(", "$"})) {
      tokens.Take();
      continue;
    }
    const int64_t number = ParseInteger(tokens.Take().text).value_or(0);
    if (number < 1 || number > std::ssize(parameters) || !tokens.Accept({")"})) continue;
    ValueType& type = parameters[number - 1];
    if (type.name.empty()) type = {.name = "VARCHAR", .is_list = true};
  }
}

struct Binding {
  bool complete = false;
  std::vector<ResultColumn> columns;
  duckdb::bound_parameter_map_t inferred;
};

// Parameters with no type name are left for the binder to infer, unless `all` says otherwise.
Binding Bind(ClientContext& context, const SQLStatement& statement,
             const std::vector<ValueType>& types, bool all) {
  const auto bind_with = [&](bool nulls) {
    duckdb::Planner planner(context);
    for (const auto& [name, number] : statement.named_param_map) {
      if (!all && types[number - 1].name.empty()) continue;
      ValueType given = types[number - 1];
      if (given.name == "DECIMAL" && given.precision == 0)
        given = {"DECIMAL", 18, 3, given.is_list};
      const LogicalType type = ParameterType(given);
      planner.parameter_data.emplace(name, ToArgument(nulls ? Value(type) : SampleOf(type)));
    }
    context.RunFunctionInTransaction([&] { planner.CreatePlan(statement.Copy()); });
    return Binding{planner.properties.bound_all_parameters, ToColumns(planner.names, planner.types),
                   std::move(planner.value_map)};
  };
  try {
    return bind_with(false);
  } catch (const duckdb::Exception&) {
    // A function may want a particular value, such as a date part's name.
    if (statement.named_param_map.empty()) throw;
    return bind_with(true);
  }
}

// Fills in the types that the binder finds. It stops at a parameter whose type nothing decides, so
// such ones are taken for text, one at a time, to let it reach the others.
Binding InferParameters(ClientContext& context, const SQLStatement& statement,
                        std::vector<ValueType>& parameters) {
  constexpr int kMaxRounds = 16;
  std::vector<ValueType> assumed = parameters;
  for (int round = 1;; ++round) {
    Binding binding = Bind(context, statement, assumed, false);
    std::set<idx_t> undecided;
    for (const auto& [name, number] : statement.named_param_map) {
      if (!assumed[number - 1].name.empty()) continue;
      const auto found = binding.inferred.find(name);
      if (found == binding.inferred.end()) {
        undecided.insert(number - 1);
        continue;
      }
      // A struct's text is not JSON's, so such a parameter stays plain text.
      const LogicalType& type = found->second->return_type;
      const ValueType inferred = ClientType(type);
      if (!type.IsNested() || inferred.is_list) {
        assumed[number - 1] = parameters[number - 1] = inferred;
      }
    }
    if (undecided.size() < 2 || round == kMaxRounds) return binding;
    assumed[*undecided.begin()] = {"VARCHAR"};
  }
}

Value ParseValue(ClientContext& context, const std::string& name, const std::string& text,
                 const LogicalType& type) {
  if (type.id() == LogicalTypeId::BLOB) return Value::BLOB_RAW(text);
  Value value;
  std::string problem;

  // Casts that know time zones report a problem, give NULL, and claim success.
  if (Value(text).TryCastAs(context, type, value, &problem) && problem.empty()) return value;
  throw Failure(kInvalidTextRepresentation, "parameter ${}: {}", name, problem);
}

}  // namespace

std::shared_ptr<const ParsedQuery> ParseQuery(ClientContext& context,
                                              const command::ForDuckDb& command) {
  duckdb::Parser parser(context.GetParserOptions());
  parser.ParseQuery(command.text);
  if (parser.statements.size() != 1) throw Failure(kSyntaxError, "expected exactly one statement");
  auto query = std::make_shared<ParsedQuery>();
  query->statement = std::move(parser.statements[0]);
  if (query->statement->type == StatementType::MULTI_STATEMENT) {
    auto steps = std::move(query->statement->Cast<duckdb::MultiStatement>().statements);
    steps.back()->named_param_map = query->statement->named_param_map;
    query->statement = std::move(steps.back());
    std::move(steps.begin(), steps.end() - 1, std::back_inserter(query->preliminaries));
  }
  for (const StatementPtr& step : query->preliminaries) RequireAllowed(*step);
  RequireAllowed(*query->statement);

  static_cast<Query&>(*query) = Classify(context, *query->statement);
  query->text = query->statement->query = command.text;
  query->table_options = command.table_options.value_or(TableOptions());
  return query;
}

Description DescribeQuery(ClientContext& context, const ParsedQuery& query,
                          const std::vector<ValueType>& types) {
  const SQLStatement& statement = *query.statement;
  Description description{.parameters = types};
  std::vector<ValueType>& parameters = description.parameters;
  for (const auto& [name, number] : statement.named_param_map) {
    if (number < 1 || number > kMaxParameters) {
      throw Failure(kUndefinedParameter, "parameters are numbered from 1 to {}", kMaxParameters);
    }
    if (number > parameters.size()) parameters.resize(number);
  }
  if (!query.returns_rows && parameters.empty()) return description;
  if (!parameters.empty()) TypeListParameters(query.text, parameters);

  Binding binding = InferParameters(context, statement, parameters);
  if (!query.returns_rows) return description;
  if (!binding.complete) binding = Bind(context, statement, parameters, true);
  description.columns = std::move(binding.columns);
  return description;
}

Arguments ToArguments(ClientContext& context, const ParsedQuery& query,
                      const std::vector<Parameter>& parameters) {
  Arguments arguments;
  for (const auto& [name, number] : query.statement->named_param_map) {
    if (number < 1 || number > parameters.size()) {
      throw Failure(kUndefinedParameter, "there is no value for the parameter ${}", name);
    }
    const Parameter& parameter = parameters[number - 1];
    const LogicalType type = ParameterType(parameter.type);
    Value value = parameter.text ? ParseValue(context, name, *parameter.text, type) : Value(type);
    arguments.emplace(name, ToArgument(std::move(value)));
  }
  return arguments;
}

std::vector<ResultColumn> ToColumns(const duckdb::vector<std::string>& names,
                                    const duckdb::vector<LogicalType>& types) {
  std::vector<ResultColumn> columns;
  columns.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) columns.push_back({names[i], ClientType(types[i])});
  return columns;
}

}  // namespace weir::sql::duck
