// Dates and times as PostgreSQL prints them (DateStyle ISO, IntervalStyle postgres) and encodes
// them. Arguments count from 1970, and infinity is the largest integer or its negation.
#pragma once

#include <cstdint>
#include <string>

#include "postgres/time_zone.h"

namespace weir::postgres {

struct Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t micros = 0;
};

void AppendDate(int32_t days, std::string& out);
void AppendTime(int64_t micros, std::string& out);

// With `zone`, a timestamptz: its local time there, and the offset.
void AppendTimestamp(int64_t micros, TimeZone* zone, std::string& out);
void AppendInterval(const Interval& interval, std::string& out);

// The binary forms count from 2000, and their -infinity is the smallest integer. These throw for a
// value that the other side cannot hold.
int32_t ToWireDate(int32_t days);
int32_t FromWireDate(int32_t days);
int64_t ToWireTimestamp(int64_t micros);
int64_t FromWireTimestamp(int64_t micros);

}  // namespace weir::postgres
