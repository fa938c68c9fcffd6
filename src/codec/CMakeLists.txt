weir_part(codec
  SOURCES avro_rows.cc canal.cc change_builder.cc change_decoder.cc change_plan.cc column_builder.cc
          column_match.cc column_names.cc column_view.cc compression.cc connect_schema.cc
          connect_values.cc csv_format.cc csv_printer.cc csv_text.cc debezium.cc decoder.cc
          decoder_state.cc error_rows.cc evolution.cc field_tree.cc inference.cc inferred_notes.cc
          json_changes.cc json_losses.cc json_parser.cc json_printer.cc long_numbers.cc misfit.cc
          mysql_types.cc new_members.cc number_text.cc record_batch.cc record_format.cc rekeyer.cc
          renderer.cc residual.cc residual_rewriter.cc row_builder.cc scalar_text.cc
          schema_source.cc shredder.cc shuffle.cc stencils.cc string_text.cc text_options.cc
          time_text.cc utf8.cc widening.cc framed/avro_decoder.cc framed/avro_json.cc
          framed/avro_printer.cc framed/avro_schema.cc framed/binding.cc framed/cells.cc
          framed/column_fit.cc framed/descriptor_option.cc framed/framed_changes.cc
          framed/framed_format.cc framed/frames.cc framed/json_filler.cc framed/json_schema.cc
          framed/plan.cc framed/plan_printer.cc framed/protobuf_decoder.cc framed/protobuf_files.cc
          framed/protobuf_json.cc framed/protobuf_printer.cc framed/protobuf_schema.cc
          framed/row_filler.cc framed/shape.cc framed/wire.cc
  USES base schema
  LINKS crc32c lz4 simdjson snappy z zstd protobuf)
