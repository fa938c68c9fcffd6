weir_part(http
  SOURCES cross_site.cc door.cc host_check.cc load_flushes.cc login.cc message.cc oauth.cc
          pulsar_admin.cc pulsar_admin_call.cc pulsar_admin_subscriptions.cc pulsar_admin_topics.cc
          registry_api.cc rest_call.cc rest_catalog.cc rest_namespaces.cc rest_rights.cc
          rest_tables.cc router.cc server.cc subject_rights.cc console/answer.cc console/console.cc
          console/fields.cc console/page.cc console/script.cc console/value_text.cc
  USES base net iceberg cluster table registry access codec sql queue
  LINKS fmt arrow)

include(console/Assets.cmake)
