weir_part(http
  SOURCES cross_site.cc door.cc host_check.cc login.cc message.cc oauth.cc router.cc server.cc
          console/answer.cc console/console.cc console/fields.cc console/page.cc console/script.cc
          console/value_text.cc pulsar_admin/call.cc pulsar_admin/routes.cc
          pulsar_admin/subscriptions.cc pulsar_admin/topics.cc registry/routes.cc
          registry/subject_rights.cc rest/call.cc rest/catalog.cc rest/load_flushes.cc
          rest/namespaces.cc rest/rights.cc rest/tables.cc
  USES base net iceberg cluster table registry access codec sql queue
  LINKS fmt arrow)

include(console/Assets.cmake)
