"""From one bridge's stored results to its rows: states, growth, forecasts and priority."""
