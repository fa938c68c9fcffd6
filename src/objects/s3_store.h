// S3, or a server that speaks its protocol, through the AWS SDK.
//
// The region and the credentials come from the usual AWS_* variables and profiles. EC2's metadata
// service is asked only if AWS_EC2_METADATA_DISABLED is `false`. The SDK starts with the store, so
// a process without one pays nothing for it.
#pragma once

#include <memory>
#include <string>

#include "objects/object_store.h"

namespace weir::objects {

// The SDK also asks that service of its own accord, for a region, and only the variable stops it.
// This sets the variable, so call it while the process has one thread.
void ShunMetadataServiceUnlessAsked();

// AWS_ENDPOINT_URL_S3, else AWS_ENDPOINT_URL, else empty. Throws kInvalid if it is no plain URL.
std::string EndpointFromEnvironment();

// AWS_REGION, else AWS_DEFAULT_REGION, else empty: the profile's, or us-east-1.
std::string RegionFromEnvironment();

// An empty `endpoint` is AWS itself. Throws kInvalid if there are no credentials.
std::unique_ptr<ObjectStore> OpenS3(const std::string& endpoint);

}  // namespace weir::objects
