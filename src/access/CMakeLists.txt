weir_part(access
  SOURCES access.cc accounts.cc audit_log.cc crypto.cc facts.cc logged_tokens.cc logins.cc object.cc
          roster.cc saved_tokens.cc scram_server.cc session_tokens.cc throttle.cc verifier.cc
  USES table cluster log base
  LINKS arrow crypto icuuc)
