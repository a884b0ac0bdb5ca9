-- The missed tokens open the request, so they are the first to be written to the cache again.
update cache_miss_calls
set extra_cost_usd = (
    select round((
        min(missed_tokens, cache_creation_tokens) * (
            cache_write_5m_usd + (cache_write_1h_usd - cache_write_5m_usd)
            * coalesce(1.0 * cache_creation_1h_tokens / cache_creation_tokens, 0)
        )
        + max(missed_tokens - cache_creation_tokens, 0) * input_usd
        - missed_tokens * cache_read_usd
    ) / 1e6, 9)
    from call_costs as cost
    cross join api_calls as call on call.id = cost.api_call_id
    cross join prices on prices.id = cost.price_id
    where cost.session_id = cache_miss_calls.session_id and cost.timestamp = cache_miss_calls.timestamp
      and cost.api_call_id = cache_miss_calls.api_call_id and not is_advisor
)
where session_id in touched_sessions;
