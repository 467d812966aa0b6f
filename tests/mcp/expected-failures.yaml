# What the conformance suite asks for and Toolbooth does not offer. An entry that starts to pass fails the run.
server:
  # Only tools: no prompts, resources, completion or logging.
  - completion-complete
  - logging-set-level
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe
  - sep-2164-resource-not-found
  - caching:sep-2549-prompts-list-caching-hints
  - caching:sep-2549-resources-list-caching-hints
  - caching:sep-2549-resources-templates-list-caching-hints
  - input-required-result-non-tool-request

  # One plain JSON answer to each request: no sessions, and no streams to send anything else on.
  - server-sse-multiple-streams:server-sse-multiple-streams-session
  - server-sse-polling:server-sse-polling-session
  - tools-call-with-logging
  - tools-call-with-progress
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums

  # The only input asked for is the confirmation of a write. These want a name, a sampling or roots.
  - input-required-result-basic-elicitation
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params
  - input-required-result-multi-round
  - input-required-result-multiple-input-requests
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400

  # Schemas are published in the form that every model API takes, without x-mcp-header and these keywords.
  - http-custom-header-server-validation
  - json-schema-2020-12:json-schema-2020-12-$schema
  - json-schema-2020-12:json-schema-2020-12-$defs
  - json-schema-2020-12:sep-2106-composition-keywords-preserved
  - json-schema-2020-12:sep-2106-conditional-keywords-preserved
  - json-schema-2020-12:sep-2106-anchor-keyword-preserved
