weir_part(postgres
  SOURCES authentication.cc channel.cc command.cc conversation.cc copy.cc copy_reader.cc
          copy_writer.cc datetimes.cc door.cc live_session.cc numbers.cc parameters.cc portal.cc
          replies.cc requests.cc row_encoder.cc startup.cc text_forms.cc time_zone.cc types.cc
          workspace.cc
  USES base net schema sql access
  LINKS arrow)
