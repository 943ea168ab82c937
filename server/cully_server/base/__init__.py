"""What every other part rests on: settings, errors, logs, the pool, input types and dates."""
