databases:
  backtrail:
    tables:
      requests:
        description: >-
          Each attempt to call the API, as Claude Code recorded it; retries have rows of their own. Older versions
          record none. `api_calls.request_ref` names the attempt that was answered, and `/-/request/ID` replays any.
        sort_desc: timestamp
        facets: [project, model, version, query_source]
        columns:
          query_source: Which part of Claude Code asked, such as the terminal, the SDK or a subagent.
          model: The model that was asked for. The one that answered is in api_calls.
          params_id: All the parameters, as JSON.
          shape_hash: The system prompt and tools.
          messages: How many messages were sent.
          base: The earlier request that this one is written against. A resumed session starts without one.
          keep: How many messages at the start are those of the base. Without a base it is 0, whatever was sent before.
          tail: The hashes of the messages after those.
      request_shapes:
        description: Each distinct pair of system prompt and tools that was sent. Sizes are in characters.
        sort_desc: first_seen
        columns:
          tools_chars: The tools' names, descriptions and schemas, as compact JSON.
      request_parts:
        description: The blocks of the system prompt and the tools of each shape, in the order in which they were sent.
        facets: [kind, name]
        columns:
          deferred: 1 for a tool that the model loaded on demand.
      request_texts:
        description: Each distinct block of a system prompt, tool, or set of request parameters, stored once.
        label_column: name
        facets: [kind, name]
      request_blobs:
        description: >-
          Where Claude Code stored a message exactly as it was sent, which it does when the transcript's other lines
          do not spell it out.
