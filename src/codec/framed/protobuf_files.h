// Parses .proto files and descriptors, and links them with libprotobuf. All throws are kInvalid.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <optional>
#include <string>
#include <string_view>

namespace weir::codec {

// Nothing unless `text`, white space aside, is base64. No .proto file is.
std::optional<std::string> DescriptorIn(std::string_view text);

// `text` is a .proto file, or a FileDescriptorProto in base64.
google::protobuf::FileDescriptorProto ParseProtoFile(std::string_view text);

class ProtoFiles {
 public:
  ProtoFiles();

  // Its imports were added before, or are among those that Confluent's serializers take as given:
  // google/protobuf/, google/type/ and confluent/. A name that is taken gives the earlier file.
  const google::protobuf::FileDescriptor& Add(google::protobuf::FileDescriptorProto file,
                                              std::string_view name);

  const google::protobuf::DescriptorPool& pool() const { return pool_; }

 private:
  // False if there is no definition of it here, so that its types stay opaque.
  bool Import(const std::string& name);

  google::protobuf::DescriptorPool pool_;
};

}  // namespace weir::codec
