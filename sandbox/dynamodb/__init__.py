"""The embedded DynamoDB: ministack's engine, ordered for flat queries and written through to SQLite."""
