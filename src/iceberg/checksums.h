// Checksums of whole Parquet and Avro files, kept where other readers pay them no heed.
//
// Parquet's own cover only pages, and Avro has none. Each of ours is the CRC-32C of the file with
// zeros in its own place. A file without one, such as another engine's, passes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file_system.h"

namespace weir::iceberg {

// The CRC-32C of `bytes` after others, whose CRC is `crc`. That of none is 0.
uint32_t ExtendCrc(uint32_t crc, std::string_view bytes);

// A footer's property, which is written blank.
inline constexpr const char* kChecksumProperty = "weir.crc32c";
inline constexpr const char* kBlankChecksum = "00000000";

// `end` has the footer, and follows bytes whose CRC is `crc`.
void FillParquetChecksum(uint32_t crc, std::string& end);

// The marker that follows a container's header and its block.
inline constexpr std::string_view kBlankAvroMarker{"weir.crc32c:\0\0\0\0", 16};

// For a file of at most one block.
void FillAvroChecksum(std::string& file);

// These throw kCorrupt, and leave it to the caller to name the file.
void VerifyParquetChecksum(const ReadableFile& file);
void VerifyAvroChecksum(std::string file);

}  // namespace weir::iceberg
