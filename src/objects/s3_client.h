// Sets up the AWS SDK's client. Private to objects/.
#pragma once

#include <aws/core/Aws.h>
#include <aws/s3/S3Client.h>

#include <optional>
#include <string>

namespace weir::objects {

// Each request of the client is one attempt, with limits on its time.
class S3Client {
 public:
  // As OpenS3() describes it.
  explicit S3Client(const std::string& endpoint);

  const Aws::S3::S3Client* operator->() const { return &*client_; }

 private:
  // The SDK counts its starts and stops.
  struct Sdk {
    Sdk();
    Sdk(const Sdk&) = delete;
    ~Sdk() { Aws::ShutdownAPI(options); }

    Aws::SDKOptions options;
  };

  Sdk sdk_;
  std::optional<Aws::S3::S3Client> client_;
};

}  // namespace weir::objects
