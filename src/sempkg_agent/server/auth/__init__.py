"""Authentication and what guards it: identities, cookies, tokens, proxies, origins and rate limits."""
