// Errors on their way into DuckDB and out again.
//
// DuckDB keeps only the text of an exception that it catches, so an Error travels through it as one
// of DuckDB's own, with its kind and SQLSTATE attached.
#pragma once

#include <exception>
#include <string>

#include "sql/duck/library.h"
#include "sql/errors.h"

namespace weir::sql::duck {

// Throws `error` for DuckDB to catch.
[[noreturn]] void Raise(const Error& error);

// Around code that DuckDB calls and that may throw an Error.
template <typename Step>
decltype(auto) Raising(Step step) {
  try {
    return step();
  } catch (const Error& error) {
    Raise(error);
  }
}

SqlError ToSqlError(const duckdb::ErrorData& error);

// Around calls into DuckDB. Errors point into `text`, the statement, if there is one.
template <typename Step>
decltype(auto) Translating(const std::string& text, Step step) {
  try {
    return step();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& exception) {
    duckdb::ErrorData error(exception);
    error.AddErrorLocation(text);
    throw ToSqlError(error);
  }
}

// Whether it is an Error that Raise() threw.
bool WasRaised(const duckdb::ErrorData& error);

}  // namespace weir::sql::duck
