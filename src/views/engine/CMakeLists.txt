add_library(weir_views_engine STATIC
  accumulation.cc accumulator.cc arrangement.cc binding.cc cost_model.cc dataflow.cc evaluation.cc
  exact_sum.cc expand.cc frozen_columns.cc general_aggregate.cc general_rule.cc join.cc join_base.cc
  key_numbers.cc leaders.cc linear.cc lower_groups.cc lower_join.cc lowering.cc mark.cc measure.cc
  operator.cc ordered_join.cc period.cc plan.cc premises.cc refresh.cc relation.cc result_writer.cc
  row_codec.cc scan.cc shelf.cc sorted_run.cc stream_join.cc tally.cc value_set.cc view_state.cc
  window.cc)
target_link_libraries(weir_views_engine
  PUBLIC weir_base weir_schema weir_codec weir_kv weir_table weir_sql
  PRIVATE arrow duckdb duckdb_headers)
target_precompile_headers(weir_views_engine REUSE_FROM common_pch)
weir_batch(weir_views_engine)
